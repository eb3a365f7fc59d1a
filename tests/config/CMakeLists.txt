tilefeed_test(config_test host config_test.cpp presets_test.cpp)
target_compile_definitions(config_test PRIVATE TILEFEED_IO_TESTS="${PROJECT_SOURCE_DIR}/tests/io")
