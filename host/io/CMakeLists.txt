# Image and tensor files. A target of its own, so that the core library needs no codec.
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_path(EXIF_INCLUDE_DIR libexif/exif-data.h REQUIRED)
find_library(EXIF_LIBRARY exif REQUIRED)

add_library(tilefeed_io
  atomic_file.cpp
  codecs/jpeg.cpp
  codecs/png.cpp
  decode.cpp
  npy.cpp
  orientation.cpp
  safetensors.cpp
  tensor_writer.cpp)
add_library(tilefeed::io ALIAS tilefeed_io)
target_include_directories(tilefeed_io SYSTEM PRIVATE ${EXIF_INCLUDE_DIR})
target_link_libraries(tilefeed_io
  PUBLIC tilefeed
  PRIVATE $<BUILD_INTERFACE:tilefeed_internal> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
          JPEG::JPEG PNG::PNG ${EXIF_LIBRARY})
set_target_properties(tilefeed_io PROPERTIES EXPORT_NAME io POSITION_INDEPENDENT_CODE ON)
