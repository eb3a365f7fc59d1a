# Image and tensor files. A target of its own, so that the core library needs no codec.
set(tilefeed_find_mode REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/codecs.cmake)
find_package(nlohmann_json 3 REQUIRED)

tilefeed_folder(io host/io plan cuda)
add_library(tilefeed_io
  atomic_file.cpp
  batches/batch_stream.cpp
  batches/folders.cpp
  batches/page_list.cpp
  codecs/bmp.cpp
  codecs/canvas.cpp
  codecs/formats.cpp
  codecs/gif.cpp
  codecs/jpeg.cpp
  codecs/pdf.cpp
  codecs/png.cpp
  codecs/png_rows.cpp
  codecs/pnm.cpp
  codecs/process.cpp
  codecs/source.cpp
  codecs/tiff.cpp
  codecs/tiff_file.cpp
  codecs/tiff_layout.cpp
  codecs/webp.cpp
  decode.cpp
  npy.cpp
  orientation.cpp
  safetensors.cpp
  temporary_name.cpp
  tensor_writer.cpp)
add_library(tilefeed::io ALIAS tilefeed_io)
target_link_libraries(tilefeed_io
  PUBLIC tilefeed
  PRIVATE $<BUILD_INTERFACE:tilefeed_io_headers> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
          fmt::fmt Threads::Threads ${tilefeed_codecs})
set_target_properties(tilefeed_io PROPERTIES EXPORT_NAME io POSITION_INDEPENDENT_CODE ON)
