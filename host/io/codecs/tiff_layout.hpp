// What a TIFF page's components mean.
#pragma once

#include <optional>

#include "io/codecs/canvas.hpp"
#include "io/codecs/tiff_file.hpp"

namespace tilefeed::io {

struct TiffLayout {
  enum class Alpha { none, straight, premultiplied };

  Size size;
  int bits = 8;        ///< The bits in a component.
  int components = 1;  ///< The components in a pixel, including alpha and other extra ones.
  int colors = 1;      ///< 1 for gray or a palette, 3 for RGB, 4 for CMYK.
  Alpha alpha = Alpha::none;
  std::optional<Palette> palette;
  bool planar = false;
  bool ycbcr = false;  ///< libtiff converts it: in the JPEG decoder, or else in its RGBA interface.
  bool jpeg = false;

  [[nodiscard]] int channels() const { return colors == 1 ? 1 : 3; }
  /// Whether a stored row is already a row of finished pixels.
  [[nodiscard]] bool is_plain() const { return bits == 8 && components == channels() && !palette; }
};

/// Reads the layout of the current directory. If Pillow's pixels cannot be reproduced for this kind of TIFF, it throws
/// a DecodeError that names the kind.
TiffLayout read_tiff_layout(const TiffFile& file);

/// Converts a row of interleaved components, in this machine's byte order. It may overwrite them.
void put_tiff_row(const TiffLayout& layout, std::uint8_t* components, int y, Canvas& canvas);

}  // namespace tilefeed::io
