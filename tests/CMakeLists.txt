find_package(GTest REQUIRED)
include(GoogleTest)

# A program's files instantiate the same GoogleTest templates. As one unit, their private names must differ.
set(CMAKE_UNITY_BUILD ${TILEFEED_UNITY_TESTS})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_library(tilefeed_test_support STATIC support/random_batch.cpp support/support.cpp)
target_include_directories(tilefeed_test_support PUBLIC .)
target_link_libraries(tilefeed_test_support PUBLIC tilefeed tilefeed_internal GTest::gmock)

# From here on, sources are mostly assertions, which take longer to optimise than to run. Loops over pixels go above.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Og>)

# tilefeed_test(NAME LABEL SOURCES...): one GoogleTest program, whose cases CTest lists under LABEL.
function(tilefeed_test name label)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE tilefeed_test_support GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES LABELS ${label})
endfunction()

add_subdirectory(config)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(golden)
add_subdirectory(plan)
if(TILEFEED_IO)
  add_subdirectory(io)
  add_subdirectory(cli)
  add_subdirectory(compat)
  add_subdirectory(fuzz)
endif()
if(TARGET tilefeed_c)
  add_subdirectory(c)
endif()

# The layers' include paths must not reach a layer that they do not use.
foreach(pair program:plan/batch.hpp cpu:plan/batch.hpp cuda:models/spec.hpp plan:config/config.hpp config:plan/batch.hpp)
  string(REPLACE ":" ";" pair ${pair})
  list(GET pair 0 layer)
  list(GET pair 1 header)
  add_test(NAME Layers.${layer} COMMAND_EXPAND_LISTS COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -x c++ /dev/null
    "-I$<JOIN:$<TARGET_PROPERTY:tilefeed_${layer},INCLUDE_DIRECTORIES>,;-I>" -include base/numbers.hpp -include ${header})
  set_tests_properties(Layers.${layer} PROPERTIES LABELS host PASS_REGULAR_EXPRESSION "${header}.*(No such file|not found)")
endforeach()
