// What a file format provides. A new one is a file in codecs/ and a row in decode.cpp.
#pragma once

#include <string_view>

#include "tilefeed/decode.hpp"

namespace tilefeed::io {

struct Header {
  Size size;            ///< As stored, before turning.
  int orientation = 1;  ///< EXIF's numbering; anything but 2 to 8 is upright.
};

/// Both functions take a whole file, and throw DecodeError with the cause but no path.
struct Codec {
  Header (*read_header)(std::string_view file);
  /// The pixels as stored. Called only once the header's size has passed the limits.
  DecodedImage (*read_pixels)(std::string_view file);
};

extern const Codec kJpeg;
extern const Codec kPng;

}  // namespace tilefeed::io
