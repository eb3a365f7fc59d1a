add_library(tilefeed_peer_epilogue MODULE epilogue.cpp)
target_link_libraries(tilefeed_peer_epilogue PRIVATE tilefeed_internal hwy::hwy)
target_compile_features(tilefeed_peer_epilogue PRIVATE cxx_std_20)
set_target_properties(tilefeed_peer_epilogue PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
