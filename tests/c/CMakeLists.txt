find_package(ZLIB REQUIRED)
tilefeed_test(c_test host arguments_test.cpp decoding_test.cpp outputs_test.cpp)
target_link_libraries(c_test PRIVATE tilefeed::c ZLIB::ZLIB)
target_compile_definitions(c_test PRIVATE TILEFEED_IO_TESTS="${PROJECT_SOURCE_DIR}/tests/io")

if(TILEFEED_CUDA)
  tilefeed_test(c_gpu_test gpu gpu_test.cpp)
  target_link_libraries(c_gpu_test PRIVATE tilefeed::c ${TILEFEED_CUDART})
endif()

add_test(NAME CApi.ExportsItsHeaderAndNothingElse COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:tilefeed_c>
  -DHEADER=${PROJECT_SOURCE_DIR}/include/tilefeed/tilefeed.h -P ${CMAKE_CURRENT_SOURCE_DIR}/exports_test.cmake)
set_tests_properties(CApi.ExportsItsHeaderAndNothingElse PROPERTIES LABELS host)
