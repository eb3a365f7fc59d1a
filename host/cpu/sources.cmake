target_sources(tilefeed PRIVATE host/cpu/run_cpu.cpp)
