find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# One program, whose cases CTest lists under two labels.
add_executable(golden_test blocks_test.cpp golden_test.cpp goldens.cpp video_test.cpp)
target_compile_definitions(golden_test PRIVATE TILEFEED_GOLDEN_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(golden_test PRIVATE
  tilefeed_test_support GTest::gtest_main nlohmann_json::nlohmann_json OpenSSL::Crypto)
set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
gtest_discover_tests(golden_test ${discovery} TEST_FILTER "-Gpu/*:Host/Golden.*" PROPERTIES LABELS host)
gtest_discover_tests(golden_test ${discovery} TEST_FILTER "Gpu/*-Gpu/Golden.*" PROPERTIES LABELS gpu)

# Reading the digests takes longer than most of their cases, so each of these tests runs a quarter of the cases.
foreach(suite Host/Golden:reference:host Host/Golden:cpu:host Gpu/Golden:cuda:gpu)
  string(REPLACE ":" ";" suite ${suite})
  list(POP_FRONT suite name backend label)
  foreach(shard RANGE 3)
    add_test(NAME ${name}.Quarter${shard}_${backend} COMMAND golden_test --gtest_filter=${name}.*_${backend})
    set_tests_properties(${name}.Quarter${shard}_${backend} PROPERTIES LABELS ${label} TIMEOUT 3000
      ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${shard}" FAIL_REGULAR_EXPRESSION "Running 0 tests"
      SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests.\n.  SKIPPED ")
  endforeach()
endforeach()
