// BMP. No library gives Pillow's pixels: stb_image lacks run lengths, rounds 16-bit pixels otherwise, and accepts
// cut-off files.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>

#include "io/codec.hpp"
#include "io/codecs/bytes.hpp"
#include "io/codecs/canvas.hpp"

namespace tilefeed::io {
namespace {

constexpr std::size_t kFileHeaderBytes = 14;
constexpr std::uint32_t kCoreHeaderBytes = 12;  // OS/2's.
constexpr std::uint32_t kInfoHeaderBytes = 40;
constexpr std::array<std::uint32_t, 7> kHeaderSizes{kCoreHeaderBytes, kInfoHeaderBytes, 52, 56, 64, 108, 124};

enum Compression : std::uint32_t { kNone, kRle8, kRle4, kBitFields };

using Masks = std::array<std::uint32_t, 4>;  // Red, green, blue, alpha.
constexpr Masks kMasks555{0x7c00, 0x3e0, 0x1f, 0};
constexpr Masks kMasks565{0xf800, 0x7e0, 0x1f, 0};
constexpr Masks kMasksBgr{0xff0000, 0xff00, 0xff, 0};
constexpr Masks kMasksBgra{0xff0000, 0xff00, 0xff, 0xff000000};

struct Bitmap {
  Size size;
  bool top_down = false;
  int bits = 0;
  std::uint32_t compression = kNone;
  Masks masks{};
  Palette palette;
  std::uint64_t pixels_offset = 0;

  [[nodiscard]] bool run_lengths() const { return compression == kRle8 || compression == kRle4; }
  [[nodiscard]] int y_of(int stored_row) const { return top_down ? stored_row : size.height - 1 - stored_row; }
  [[nodiscard]] std::uint64_t row_bytes() const { return (std::uint64_t{1} * size.width * bits + 7) / 8; }
  [[nodiscard]] std::uint64_t stride() const { return (row_bytes() + 3) / 4 * 4; }
};

[[noreturn]] void fail_truncated_bmp() { throw DecodeError("the BMP is truncated (it ends before its last pixel)"); }

[[noreturn]] void fail_unsupported(std::string_view kind) {
  throw DecodeError(fmt::format("a BMP with {} is not supported", kind));
}

std::string_view bytes_at(Source& source, std::uint64_t offset, std::uint64_t count) {
  const std::string_view bytes = source.view(offset, count);
  if (bytes.size() < count) fail_truncated_bmp();
  return bytes;
}

std::uint32_t number_at(Source& source, std::uint64_t offset, int bytes = 4) {
  return little_endian(bytes_at(source, offset, bytes));
}

Masks read_masks(Source& source, std::uint32_t header_bytes, int bits) {
  constexpr std::uint64_t kFirst = kFileHeaderBytes + kInfoHeaderBytes;
  const Masks masks{number_at(source, kFirst), number_at(source, kFirst + 4), number_at(source, kFirst + 8),
                    header_bytes >= 56 && bits == 32 ? number_at(source, kFirst + 12) : 0};
  if (bits == 32 && masks == Masks{}) return kMasksBgra;
  const auto is_byte = [](std::uint32_t mask) { return mask != 0 && mask == 0xffU << (std::countr_zero(mask) & ~7); };
  const bool bytes = std::all_of(masks.begin(), masks.end() - (masks[3] == 0 ? 1 : 0), is_byte);
  if (bits == 32 ? bytes : bits == 24 ? masks == kMasksBgr : bits == 16 && (masks == kMasks555 || masks == kMasks565)) {
    return masks;
  }
  fail_unsupported("unusual bit fields");
}

/// Returns the offset at which the palette ends.
std::uint64_t read_palette(Source& source, std::uint32_t header_bytes, Bitmap& bitmap) {
  const bool core = header_bytes == kCoreHeaderBytes;
  const std::uint64_t entry_bytes = core ? 3 : 4;
  std::uint64_t count = core ? 0 : number_at(source, 46);
  if (count == 0) count = 1U << bitmap.bits;
  const std::uint64_t start = kFileHeaderBytes + header_bytes;
  const std::string_view entries = source.view(start, std::min<std::uint64_t>(count, 1U << bitmap.bits) * entry_bytes);
  bitmap.palette.bits = bitmap.run_lengths() ? 8 : bitmap.bits;
  for (std::size_t index = 0; index < entries.size() / entry_bytes; ++index) {
    const std::uint8_t* entry = unsigned_data(entries) + index * entry_bytes;
    bitmap.palette.colors[index] = {.red = entry[2], .green = entry[1], .blue = entry[0]};
  }
  return start + count * entry_bytes;
}

Bitmap read_bitmap(Source& source) {
  const std::uint32_t header_bytes = number_at(source, kFileHeaderBytes);
  if (std::ranges::count(kHeaderSizes, header_bytes) == 0) {
    fail_unsupported(fmt::format("a header of {} bytes", header_bytes));
  }
  const bool core = header_bytes == kCoreHeaderBytes;
  const auto height = static_cast<int>(core ? number_at(source, 20, 2) : number_at(source, 22));
  Bitmap bitmap{.size = {.width = static_cast<int>(number_at(source, 18, core ? 2 : 4)),
                         .height = std::abs(std::max(height, -INT_MAX))},
                .top_down = height < 0,
                .bits = static_cast<int>(number_at(source, core ? 24 : 28, 2)),
                .compression = core ? kNone : number_at(source, 30),
                .pixels_offset = number_at(source, 10)};
  const int bits = bitmap.bits;
  if (bitmap.compression > kBitFields || (bitmap.run_lengths() && bits != (bitmap.compression == kRle8 ? 8 : 4))) {
    fail_unsupported(fmt::format("compression {} at {} bits a pixel", bitmap.compression, bits));
  }
  if (bits != 1 && bits != 4 && bits != 8 && bits != 16 && bits != 24 && bits != 32) {
    fail_unsupported(fmt::format("{} bits a pixel", bits));
  }

  std::uint64_t end = kFileHeaderBytes + header_bytes;
  bitmap.masks = bits == 16 ? kMasks555 : kMasksBgr;
  if (bitmap.compression == kBitFields) {
    bitmap.masks = read_masks(source, header_bytes, bits);
    if (header_bytes == kInfoHeaderBytes) end += 12;
  } else if (bits <= 8) {
    if (bitmap.pixels_offset == end) bitmap.pixels_offset = 0;  // Some writers forget to count the palette.
    end = read_palette(source, header_bytes, bitmap);
  }
  if (bitmap.pixels_offset == 0) bitmap.pixels_offset = end;
  return bitmap;
}

/// One index a byte, in the order of the stored rows. Pixels that the runs skip have index 0.
std::vector<std::uint8_t> expand_runs(Source& source, const Bitmap& bitmap) {
  enum Escape { kEndOfLine, kEndOfBitmap, kMove };
  const std::size_t width = bitmap.size.width;
  std::vector<std::uint8_t> indices(width * bitmap.size.height);
  const bool nibbles = bitmap.compression == kRle4;
  const auto index_in = [&](std::uint8_t byte, std::size_t nth) {
    return !nibbles ? byte : nth % 2 == 0 ? byte >> 4 : byte & 15;
  };
  std::uint64_t offset = bitmap.pixels_offset;
  const auto take = [&](std::size_t count) {
    offset += count;
    return unsigned_data(bytes_at(source, offset - count, count));
  };

  for (std::size_t at = 0, x = 0; at < indices.size();) {
    const std::uint8_t* pair = take(2);
    const std::size_t run = pair[0];
    const std::uint8_t value = pair[1];
    if (run != 0) {
      for (std::size_t nth = 0; nth < run && x < width && at < indices.size(); ++nth, ++x) {
        indices[at++] = index_in(value, nth);
      }
    } else if (value == kEndOfLine) {
      at = (at + width - 1) / width * width;
      x = 0;
    } else if (value == kEndOfBitmap) {
      break;
    } else if (value == kMove) {
      const std::uint8_t* move = take(2);
      at += move[0] + move[1] * width;
      x = at % width;
    } else {
      const std::size_t count = std::min<std::size_t>(value, indices.size() - at);
      const std::size_t bytes = nibbles ? (count + 1) / 2 : count;
      const std::uint8_t* literal = take(bytes);
      for (std::size_t nth = 0; nth < count; ++nth) indices[at++] = index_in(literal[nibbles ? nth / 2 : nth], nth);
      x += count;
      offset += bytes % 2;
    }
  }
  return indices;
}

/// Converts a row of pixels of 16, 24 or 32 bits to `channels` components each.
void split_fields(const Bitmap& bitmap, const std::uint8_t* stored, int channels, std::uint8_t* components) {
  const std::size_t width = bitmap.size.width;
  const std::size_t pixel_bytes = bitmap.bits / 8;
  if (bitmap.masks == kMasksBgr) {
    // All but the last pixel are reversed as a word, whose spare byte the next pixel overwrites.
    static_assert(std::endian::native == std::endian::little);
    for (std::size_t x = 1; x < width; ++x, stored += pixel_bytes, components += 3) {
      std::uint32_t word = 0;
      std::memcpy(&word, stored, sizeof word);
      word = __builtin_bswap32(word) >> 8;
      std::memcpy(components, &word, sizeof word);
    }
    std::reverse_copy(stored, stored + 3, components);
    return;
  }
  for (int channel = 0; channel < channels; ++channel) {
    const int shift = std::countr_zero(bitmap.masks[channel]);
    const std::uint32_t most = bitmap.masks[channel] >> shift;
    for (std::size_t x = 0; x < width; ++x) {
      const std::uint8_t* pixel = stored + x * pixel_bytes;
      components[x * channels + channel] =
          pixel_bytes == 2 ? ((pixel[0] | pixel[1] << 8) >> shift & most) * 255 / most : pixel[shift / 8];
    }
  }
}

std::vector<Header> read_bmp_headers(Source& source, const ReadOptions& /*options*/) {
  return {{.size = read_bitmap(source).size}};
}

DecodedImage read_bmp_pixels(Source& source, const Header& header, const ReadOptions& options) {
  const Bitmap bitmap = read_bitmap(source);
  expect_size(header, bitmap.size);
  const auto [width, height] = bitmap.size;
  if (bitmap.run_lengths()) {
    const std::vector<std::uint8_t> indices = expand_runs(source, bitmap);
    Canvas canvas(bitmap.size, bitmap.palette, options);
    for (int row = 0; row < height; ++row) canvas.put_indices(bitmap.y_of(row), &indices[std::size_t{1} * row * width]);
    return canvas.finish();
  }

  if (bitmap.pixels_offset + (height - 1) * bitmap.stride() + bitmap.row_bytes() > source.size()) fail_truncated_bmp();
  Canvas canvas = bitmap.bits <= 8 ? Canvas(bitmap.size, bitmap.palette, options) : Canvas(bitmap.size, 3, options);
  std::vector<std::uint8_t> rgba(std::size_t{4} * width);
  for (int row = 0; row < height; ++row) {
    constexpr int kRowsARead = 32;  // The source keeps what it has read, so the other rows cost no system call.
    if (row % kRowsARead == 0) source.view(bitmap.pixels_offset + row * bitmap.stride(), kRowsARead * bitmap.stride());
    const std::uint8_t* stored =
        unsigned_data(bytes_at(source, bitmap.pixels_offset + row * bitmap.stride(), bitmap.row_bytes()));
    const int y = bitmap.y_of(row);
    if (bitmap.bits <= 8) {
      canvas.put_indices(y, stored);
    } else if (bitmap.masks[3] == 0) {
      split_fields(bitmap, stored, 3, canvas.row(y));
    } else {
      split_fields(bitmap, stored, 4, rgba.data());
      canvas.put_with_alpha(y, rgba.data());
    }
  }
  return canvas.finish();
}

}  // namespace

const Codec kBmp{.read_headers = read_bmp_headers, .read_pixels = read_bmp_pixels};

}  // namespace tilefeed::io
