tilefeed_test(plan_test host batch_test.cpp clips_test.cpp compare_test.cpp numbers_test.cpp plan_test.cpp repack_test.cpp)
