find_package(benchmark REQUIRED)

add_library(tilefeed_bench_pages STATIC pages.cpp)
target_link_libraries(tilefeed_bench_pages PUBLIC tilefeed tilefeed_internal)

if(TILEFEED_CUDA)
  add_subdirectory(gpu)
endif()
if(TILEFEED_IO)
  add_subdirectory(cpu)
  add_subdirectory(decode)
  add_subdirectory(files)
  add_subdirectory(peers)
endif()
