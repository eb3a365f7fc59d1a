add_executable(tilefeed_gpu_bench batch.cpp call_rows.cpp clip_rows.cpp device.cpp main.cpp table.cpp timer.cpp workload_rows.cpp)
target_link_libraries(tilefeed_gpu_bench PRIVATE tilefeed_bench_pages benchmark::benchmark Threads::Threads ${TILEFEED_CUDART})
set_target_properties(tilefeed_gpu_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(TILEFEED_TESTS)
  add_test(NAME Benchmark.ChecksItsOutput COMMAND tilefeed_gpu_bench --untimed --benchmark_filter=vga/bf16/chw/batch:1/)
  set_tests_properties(Benchmark.ChecksItsOutput PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
endif()
