# Scheduling is plain C++, so every build can test it.
target_sources(tilefeed PRIVATE
  cuda/schedule/chains.cpp
  cuda/schedule/choose_encoding.cpp
  cuda/schedule/image_tables.cpp
  cuda/schedule/launches.cpp
  cuda/schedule/spans.cpp
  cuda/schedule/tiling.cpp
  cuda/schedule/transfers.cpp)

if(NOT TILEFEED_CUDA)
  target_sources(tilefeed PRIVATE cuda/no_cuda.cpp)
  return()
endif()

target_sources(tilefeed PRIVATE
  cuda/kernels/compare_kernel.cu
  cuda/kernels/plain_kernel.cu
  cuda/kernels/repack_kernel.cu
  cuda/kernels/tile_kernel.cu
  cuda/runtime/buffer_cache.cpp
  cuda/runtime/compare_on_device.cpp
  cuda/runtime/context.cpp
  cuda/runtime/device_buffer.cpp
  cuda/runtime/engine.cpp
  cuda/runtime/engine_pool.cpp
  cuda/runtime/gpu.cpp
  cuda/runtime/handles.cpp
  cuda/runtime/output_slots.cpp
  cuda/runtime/pinned_ring.cpp
  cuda/runtime/prepared_plan.cpp
  cuda/runtime/stager.cpp
  cuda/runtime/stream_memory.cpp
  cuda/runtime/uploader.cpp)
# The values' formulas need denormals and every rounding, whatever flags a parent project sets.
target_compile_options(tilefeed PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false --ftz=false --prec-div=true>)

string(TOUPPER "${CMAKE_CUDA_RUNTIME_LIBRARY}" runtime_library)
if(runtime_library STREQUAL "SHARED")
  set(TILEFEED_CUDART CUDA::cudart)
else()
  set(TILEFEED_CUDART CUDA::cudart_static)
endif()
target_link_libraries(tilefeed PRIVATE ${TILEFEED_CUDART})
