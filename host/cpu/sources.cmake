find_package(hwy 1.0.3 REQUIRED)
target_sources(tilefeed PRIVATE
  host/cpu/kernels.cpp
  host/cpu/pass_table.cpp
  host/cpu/pipeline.cpp
  host/cpu/plain.cpp
  host/cpu/quad_table.cpp
  host/cpu/run.cpp
  host/cpu/system.cpp
  host/cpu/writer.cpp)
target_link_libraries(tilefeed PRIVATE hwy::hwy)
