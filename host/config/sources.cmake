find_package(nlohmann_json 3 REQUIRED)
target_link_libraries(tilefeed PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_sources(tilefeed PRIVATE
  host/config/config.cpp
  host/config/files.cpp
  host/config/presets.cpp
  host/config/registry.cpp)
# A config is read once, and nlohmann/json takes long to optimise.
set_source_files_properties(host/config/config.cpp PROPERTIES COMPILE_OPTIONS -O1)
