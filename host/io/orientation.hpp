// Which way up an image is, found and applied as Pillow's `ImageOps.exif_transpose` does.
#pragma once

#include <string_view>

#include "tilefeed/decode.hpp"

namespace tilefeed::io {

/// What JPEG puts before the TIFF structure that holds EXIF.
inline constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

/// EXIF's tag, or else XMP's, or else 1. Either may be empty or unreadable, and `exif` may lack its prefix.
int find_orientation(std::string_view exif, std::string_view xmp);

Size upright_size(Size stored, int orientation);
/// Whether the orientation asks for any change.
inline bool is_turned(int orientation) { return orientation >= 2 && orientation <= 8; }
/// Writes as many bytes to `upright` as `stored` has.
void turn_upright(const DecodedImage& stored, int orientation, std::uint8_t* upright);

}  // namespace tilefeed::io
