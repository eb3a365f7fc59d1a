find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

# All but the flags, so that tests can hand a command a back end of their own.
add_library(tilefeed_commands STATIC backend.cpp clip_file.cpp compare.cpp compare_against.cpp model.cpp models.cpp page.cpp plan.cpp preprocess.cpp
  preview.cpp records.cpp sheet.cpp stored_tensor.cpp terminal.cpp video.cpp)
target_link_libraries(tilefeed_commands PUBLIC tilefeed_io tilefeed_internal PRIVATE nlohmann_json::nlohmann_json PNG::PNG ZLIB::ZLIB)

add_executable(tilefeed_cli main.cpp)
target_link_libraries(tilefeed_cli PRIVATE tilefeed_commands CLI11::CLI11)
set_target_properties(tilefeed_cli PROPERTIES OUTPUT_NAME tilefeed RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Parsing flags takes no time at any level, and optimising CLI11 would be the longest step of the build.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
