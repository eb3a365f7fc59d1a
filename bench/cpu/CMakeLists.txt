add_executable(tilefeed_cpu_bench job.cpp main.cpp rows.cpp)
target_link_libraries(tilefeed_cpu_bench PRIVATE tilefeed_bench_pages tilefeed_io benchmark::benchmark hwy::hwy)
# What is timed is in the library, and these files compile much faster this way.
target_compile_options(tilefeed_cpu_bench PRIVATE -O1)
set_target_properties(tilefeed_cpu_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(TILEFEED_TESTS)
  add_test(NAME CpuBenchmark.ChecksItsOutput COMMAND tilefeed_cpu_bench --benchmark_filter=memory/a4/|vga/f32/chw/threads:2)
  set_tests_properties(CpuBenchmark.ChecksItsOutput PROPERTIES LABELS host)
endif()
