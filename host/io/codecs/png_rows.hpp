// The rows of an intact PNG, through libdeflate, which inflates much faster than the zlib under libpng.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace tilefeed::io {

inline constexpr std::size_t kPngHeadBytes = 8;  // A chunk's length and type.
inline constexpr std::size_t kPngCrcBytes = 4;

struct PngRows {
  int count = 0;
  std::size_t row_bytes = 0;
  int pixel_bytes = 0;  ///< Rounded up.
};

using PutRow = std::function<void(int y, const std::uint8_t* components)>;

/// How many bytes there are in the IDAT chunks at the start of `chunks`.
std::size_t pixel_chunk_bytes(std::string_view chunks);

/// Pillow checks no CRC of the pixels, and stops at the last one. If the IDAT chunks at the start of `chunks` inflate
/// to `bytes` in that way, this gives one intact chunk to replace them.
std::optional<std::string> mended_pixel_chunk(std::string_view chunks, std::size_t bytes);

/// `chunks` starts at the first IDAT of a file that is not interlaced. If anything is amiss, this puts no row and
/// gives false, so that libpng can tell what, or read past it.
bool read_intact_png_rows(std::string_view chunks, PngRows rows, const PutRow& put);

}  // namespace tilefeed::io
