// What a file format provides. A new one is a file in codecs/ and a row in codecs/formats.cpp.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/codecs/source.hpp"
#include "tilefeed/decode.hpp"

namespace tilefeed::io {

struct Header {
  Size size;                   ///< As stored, before turning.
  int orientation = 1;         ///< EXIF's numbering; anything but 2 to 8 is upright.
  std::uint64_t position = 0;  ///< How the codec finds the page again.
  std::string error;           ///< Why this page alone cannot be read.
};

/// Both functions throw DecodeError with the cause but no path.
struct Codec {
  /// One for each page, and at least one.
  std::vector<Header> (*read_headers)(Source& source, const DecodeOptions& options);
  /// The pixels as stored. Called only once the header's size has passed the limits.
  DecodedImage (*read_pixels)(Source& source, const Header& header, const DecodeOptions& options);
  bool needs_descriptor = false;  ///< It cannot read from memory.
};

extern const Codec kBmp;
extern const Codec kGif;
extern const Codec kJpeg;
extern const Codec kPdf;
extern const Codec kPng;
extern const Codec kPnm;
extern const Codec kTiff;
extern const Codec kWebp;

inline constexpr std::size_t kMagicBytes = 1024;

/// The codec for a file, from its first `kMagicBytes`. Names the format if it is not supported.
const Codec& codec_for(std::string_view head);

/// For a codec that reads the size again with the pixels, and before it allocates them.
inline void expect_size(const Header& header, Size size) {
  if (size != header.size) throw DecodeError("the file has changed since it was opened");
}

}  // namespace tilefeed::io
