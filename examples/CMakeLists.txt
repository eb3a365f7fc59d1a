set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(TILEFEED_IO)
  add_executable(consumer consumer/main.cpp)
  target_link_libraries(consumer PRIVATE tilefeed::tilefeed tilefeed::io)
endif()

if(TILEFEED_TESTS)
  find_package(GTest REQUIRED)
  add_executable(gpu_equals_cpu_test gpu_equals_cpu_test.cpp)
  target_link_libraries(gpu_equals_cpu_test PRIVATE tilefeed::tilefeed GTest::gtest_main)
  gtest_discover_tests(gpu_equals_cpu_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES LABELS gpu)
endif()

if(TILEFEED_CUDA AND TARGET CUDA::cublas)
  add_executable(patch_embedding patch_embedding.cpp)
  target_link_libraries(patch_embedding PRIVATE tilefeed::tilefeed CUDA::cublas ${TILEFEED_CUDART})
  if(TILEFEED_TESTS)
    # Not `gpu`: those tests also run on a simulator, which has no cuBLAS.
    add_test(NAME Example.PatchEmbedding COMMAND patch_embedding)
    set_tests_properties(Example.PatchEmbedding PROPERTIES LABELS hardware SKIP_RETURN_CODE 77)
  endif()
endif()
