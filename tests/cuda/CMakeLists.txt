tilefeed_test(schedule_test host schedule_test.cpp)

if(TILEFEED_CUDA)
  tilefeed_test(cuda_test gpu exactness_test.cpp runtime_test.cpp)
  target_link_libraries(cuda_test PRIVATE ${TILEFEED_CUDART})
endif()
