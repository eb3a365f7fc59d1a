tilefeed_test(plan_test host compare_test.cpp numbers_test.cpp plan_test.cpp)
