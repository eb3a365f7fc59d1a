find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# One program, whose cases CTest lists under two labels.
add_executable(golden_test blocks_test.cpp golden_test.cpp goldens.cpp video_test.cpp)
target_compile_definitions(golden_test PRIVATE TILEFEED_GOLDEN_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(golden_test PRIVATE
  tilefeed_test_support GTest::gtest_main nlohmann_json::nlohmann_json OpenSSL::Crypto)
set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
gtest_discover_tests(golden_test ${discovery} TEST_FILTER "-Gpu/*" PROPERTIES LABELS host)
gtest_discover_tests(golden_test ${discovery} TEST_FILTER "Gpu/*" PROPERTIES LABELS gpu)
