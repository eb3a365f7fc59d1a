add_executable(tilefeed_gpu_bench batch.cpp call_rows.cpp device.cpp main.cpp table.cpp timer.cpp workload_rows.cpp)
target_link_libraries(tilefeed_gpu_bench PRIVATE tilefeed_bench_pages benchmark::benchmark Threads::Threads
  CUDA::cudart$<$<NOT:$<STREQUAL:${CMAKE_CUDA_RUNTIME_LIBRARY},Shared>>:_static>)
set_target_properties(tilefeed_gpu_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
