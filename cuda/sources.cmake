target_sources(tilefeed PRIVATE cuda/no_cuda.cpp)
