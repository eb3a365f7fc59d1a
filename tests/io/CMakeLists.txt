find_package(ZLIB REQUIRED)
tilefeed_test(io_test host batch_stream_test.cpp decode_test.cpp document_test.cpp pdf_test.cpp tensor_writer_test.cpp)
target_link_libraries(io_test PRIVATE tilefeed::io ZLIB::ZLIB)
target_compile_definitions(io_test PRIVATE TILEFEED_IO_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")

find_package(OpenSSL REQUIRED COMPONENTS Crypto)
add_executable(decode_probe decode_probe.cpp)
target_link_libraries(decode_probe PRIVATE tilefeed::io fmt::fmt OpenSSL::Crypto)
