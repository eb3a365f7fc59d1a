tilefeed_test(cpu_test host cpu_test.cpp)
target_link_libraries(cpu_test PRIVATE hwy::hwy)
