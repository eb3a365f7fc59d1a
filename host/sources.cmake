# Each line names the layers that a folder may include. cmake/layers.cmake enforces it.
tilefeed_layer(base host/base)
tilefeed_layer(program host/program USES base)
tilefeed_layer(reference host/reference USES program)
tilefeed_layer(cpu host/cpu USES program)
include(cuda/sources.cmake)
tilefeed_layer(plan host/plan USES program)
tilefeed_layer(config host/config USES base)
tilefeed_layer(models host/models USES plan config)
tilefeed_layer(api host/api USES models cuda)

find_package(hwy 1.0.3 REQUIRED)
foreach(target tilefeed tilefeed_program tilefeed_cpu)
  target_link_libraries(${target} PRIVATE hwy::hwy)
endforeach()
find_package(nlohmann_json 3 REQUIRED)
target_link_libraries(tilefeed_config PRIVATE nlohmann_json::nlohmann_json)

set_source_files_properties(host/api/version.cpp PROPERTIES COMPILE_DEFINITIONS TILEFEED_VERSION="${PROJECT_VERSION}")
# This file's results are checked against ties, so it may fuse and speculate.
set_source_files_properties(host/program/fast_lanczos.cpp PROPERTIES COMPILE_OPTIONS "-ffp-contract=fast;-fno-trapping-math")
# A config is read once and an image's geometry is a few operations, while optimising them further takes long.
target_compile_options(tilefeed_config PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
target_compile_options(tilefeed_models PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
