target_sources(tilefeed PRIVATE
  host/blocks/argus.cpp
  host/blocks/float_lanczos.cpp
  host/blocks/kopitiam.cpp)
