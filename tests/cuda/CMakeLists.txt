tilefeed_test(schedule_test host schedule_test.cpp)
add_test(NAME Architectures.ServeEveryGpu COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/architectures_test.cmake)
set_tests_properties(Architectures.ServeEveryGpu PROPERTIES LABELS host)

if(TILEFEED_CUDA)
  tilefeed_test(cuda_test gpu exactness_test.cpp own_values_test.cpp runtime_test.cpp)
  target_link_libraries(cuda_test PRIVATE ${TILEFEED_CUDART})
  if(TILEFEED_IO)
    target_sources(cuda_test PRIVATE ../io/device_batches_test.cpp)
    target_link_libraries(cuda_test PRIVATE tilefeed::io)
    target_compile_definitions(cuda_test PRIVATE TILEFEED_IO_TESTS="${PROJECT_SOURCE_DIR}/tests/io")
  endif()

  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.5)  # The spy replaces a call that came with it.
    tilefeed_test(calls_test gpu calls_test.cpp spy.cpp)
    target_link_libraries(calls_test PRIVATE ${TILEFEED_CUDART})
    file(STRINGS spy.cpp wrapped REGEX "^TILEFEED_(WRAP|WATCH)")
    list(TRANSFORM wrapped REPLACE "^[A-Z_]+.([A-Za-z0-9]+),.*" "LINKER:--wrap=\\1")
    target_link_options(calls_test PRIVATE ${wrapped})
  endif()

  add_library(brick_kernel_ptx OBJECT ${PROJECT_SOURCE_DIR}/cuda/kernels/brick_kernel.cu)
  target_link_libraries(brick_kernel_ptx PRIVATE tilefeed tilefeed_internal)
  set_target_properties(brick_kernel_ptx PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 90-virtual UNITY_BUILD OFF)
  add_test(NAME BrickKernel.LoadsCoherently
    COMMAND ${CMAKE_COMMAND} -DPTX=$<TARGET_OBJECTS:brick_kernel_ptx> -P ${CMAKE_CURRENT_SOURCE_DIR}/loads_test.cmake)
  set_tests_properties(BrickKernel.LoadsCoherently PROPERTIES LABELS host)
endif()
