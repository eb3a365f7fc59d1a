add_executable(tilefeed_files_bench main.cpp)
add_dependencies(tilefeed_files_bench tilefeed_cli)
target_link_libraries(tilefeed_files_bench PRIVATE tilefeed_io tilefeed_internal Threads::Threads)
target_compile_definitions(tilefeed_files_bench PRIVATE TILEFEED_TOOL="$<TARGET_FILE:tilefeed_cli>")
# What is timed is in the library.
target_compile_options(tilefeed_files_bench PRIVATE -O1)
set_target_properties(tilefeed_files_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
