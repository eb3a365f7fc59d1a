find_package(nlohmann_json 3 REQUIRED)
tilefeed_test(cli_test host batches_test.cpp class_table_test.cpp commands_test.cpp models_test.cpp pictures_test.cpp preprocess_test.cpp tool.cpp)
add_dependencies(cli_test tilefeed_cli)
target_link_libraries(cli_test PRIVATE tilefeed_commands nlohmann_json::nlohmann_json)
target_compile_definitions(cli_test PRIVATE
  TILEFEED_IO_TESTS="${PROJECT_SOURCE_DIR}/tests/io"
  TILEFEED_MODELS_PAGE="${PROJECT_SOURCE_DIR}/docs/models.md"
  TILEFEED_TOOL="$<TARGET_FILE:tilefeed_cli>"
  TILEFEED_VERSION="${PROJECT_VERSION}")
