# Scheduling is plain C++, so every build can test it.
file(GLOB cuda_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} cuda/schedule/*.cpp)
if(NOT TILEFEED_CUDA)
  tilefeed_layer(cuda cuda USES program SOURCES ${cuda_sources} cuda/no_cuda.cpp)
  return()
endif()

file(GLOB device_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} cuda/kernels/*.cu cuda/runtime/*.cpp)
tilefeed_layer(cuda cuda USES program SOURCES ${cuda_sources} ${device_sources})
# The values' formulas need denormals and every rounding, whatever flags a parent project sets.
target_compile_options(tilefeed_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false --ftz=false --prec-div=true>)

string(TOUPPER "${CMAKE_CUDA_RUNTIME_LIBRARY}" runtime_library)
if(runtime_library STREQUAL "SHARED")
  set(TILEFEED_CUDART CUDA::cudart)
else()
  set(TILEFEED_CUDART CUDA::cudart_static)
endif()
target_link_libraries(tilefeed_cuda PRIVATE ${TILEFEED_CUDART})
target_link_libraries(tilefeed PRIVATE ${TILEFEED_CUDART})
