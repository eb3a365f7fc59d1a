tilefeed_test(compat_test host released_api_test.cpp)
target_link_libraries(compat_test PRIVATE tilefeed::io)
target_compile_definitions(compat_test PRIVATE TILEFEED_IO_FILES="${PROJECT_SOURCE_DIR}/tests/io/files")
