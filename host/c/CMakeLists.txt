# The C API: one shared library that holds the core and tilefeed::io.
add_library(tilefeed_c SHARED boundary.cpp decoding.cpp plans.cpp recipes.cpp running.cpp)
add_library(tilefeed::c ALIAS tilefeed_c)
target_include_directories(tilefeed_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tilefeed_c PRIVATE $<BUILD_INTERFACE:tilefeed_io> $<BUILD_INTERFACE:tilefeed_internal>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(tilefeed_c PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
# The first number changes only if a program that was built against an earlier release would stop working.
set_target_properties(tilefeed_c PROPERTIES EXPORT_NAME c LINK_DEPENDS ${exports} SOVERSION 1 VERSION 1.${PROJECT_VERSION}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} UNITY_BUILD ON)
