// PNG through libpng's row interface. Its `png_image` interface applies gamma, which Pillow does not.
#include <png.h>

#include <charconv>
#include <cstring>
#include <string>

#include "io/codec.hpp"
#include "io/codecs/error_trap.hpp"
#include "io/orientation.hpp"

namespace tilefeed::io {
namespace {

constexpr std::size_t kSignatureBytes = 8;
constexpr std::size_t kChunkHeadBytes = 8;  // Length and type.
constexpr std::size_t kChunkCrcBytes = 4;

/// libpng's state, whose callbacks point to it.
struct Reader {
  ErrorTrap trap;
  std::string_view unread;
  png_structp png = nullptr;
  png_infop info = nullptr;

  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }

  /// Reads up to the first IDAT, and gives the size.
  Size open(std::string_view file) {
    unread = file;
    trap.run([&] {
      png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {});
      info = png_create_info_struct(png);
      if (info == nullptr) throw std::bad_alloc();
      png_set_read_fn(png, this, on_read);
      png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // The caller has limits of its own.
      png_read_info(png, info);
    });
    return {.width = static_cast<int>(png_get_image_width(png, info)),
            .height = static_cast<int>(png_get_image_height(png, info))};
  }

  static void on_error(png_structp png, png_const_charp detail) {
    static_cast<Reader*>(png_get_error_ptr(png))->trap.fail("the PNG is damaged", detail);
  }

  static void on_read(png_structp png, png_bytep target, std::size_t count) {
    Reader& reader = *static_cast<Reader*>(png_get_io_ptr(png));
    if (count > reader.unread.size()) reader.trap.fail("the PNG is truncated", "it ends before its last pixel");
    std::memcpy(target, reader.unread.data(), count);
    reader.unread.remove_prefix(count);
  }
};

struct Metadata {
  std::string_view exif;
  std::string file;  ///< A PNG with every text chunk ahead of the first IDAT, and ending at the head of that.
};

/// The orientation may follow the pixels, where libpng gets only by inflating them. This steps over them instead.
Metadata gather_metadata(std::string_view file) {
  Metadata metadata{.file = std::string(file.substr(0, kSignatureBytes))};
  std::string_view pixels_head;
  for (file.remove_prefix(kSignatureBytes); file.size() >= kChunkHeadBytes;) {
    const std::size_t length = png_get_uint_32(reinterpret_cast<png_const_bytep>(file.data()));
    const std::string_view type = file.substr(4, 4);
    const std::string_view chunk = file.substr(0, kChunkHeadBytes + length + kChunkCrcBytes);
    if (type == "IDAT" && pixels_head.empty()) pixels_head = file.substr(0, kChunkHeadBytes);
    const bool next_frame = type == "fcTL" && !pixels_head.empty();
    if (type == "IEND" || next_frame || chunk.size() < kChunkHeadBytes + length + kChunkCrcBytes) break;
    if (type == "eXIf") metadata.exif = chunk.substr(kChunkHeadBytes, length);
    const bool required = pixels_head.empty() && (type == "IHDR" || type == "PLTE");
    if (required || type == "tEXt" || type == "zTXt" || type == "iTXt") metadata.file += chunk;
    file.remove_prefix(chunk.size());
  }
  metadata.file += pixels_head;
  return metadata;
}

/// ImageMagick's text form of a profile: three lines of heading, then lines of hex.
std::string from_raw_profile(std::string_view text) {
  std::string hex;
  int line = 0;
  for (const char letter : text) {
    if (letter == '\n') {
      ++line;
    } else if (line >= 3 && letter != ' ' && letter != '\r') {
      hex += letter;
    }
  }
  std::string bytes;
  for (std::size_t at = 0; at + 1 < hex.size(); at += 2) {
    std::uint8_t value = 0;
    const char* end = hex.data() + at + 2;
    if (std::from_chars(&hex[at], end, value, 16).ptr != end) return {};
    bytes += static_cast<char>(value);
  }
  return bytes;
}

std::vector<Header> read_headers(Source& source, const DecodeOptions& /*options*/) {
  const std::string_view file = source.whole();
  const Metadata metadata = gather_metadata(file);
  Reader reader;
  const Size size = reader.open(metadata.file);
  png_textp texts = nullptr;
  const int count = png_get_text(reader.png, reader.info, &texts, nullptr);
  std::string profile;
  std::string_view xmp;
  for (const png_text& text : std::span(texts, count)) {
    const std::string_view key = text.key;
    if (key == "Raw profile type exif") profile = from_raw_profile(text.text);
    if (key == "XML:com.adobe.xmp") xmp = text.text;
  }
  return {{.size = size, .orientation = find_orientation(metadata.exif.empty() ? profile : metadata.exif, xmp)}};
}

/// Big-endian 16-bit samples to `min(sample, 255)`.
void clip_to_bytes(std::vector<std::uint8_t>& samples) {
  const std::size_t count = samples.size() / 2;
  for (std::size_t at = 0; at < count; ++at) samples[at] = samples[2 * at] != 0 ? 255 : samples[2 * at + 1];
  samples.resize(count);
}

DecodedImage read_pixels(Source& source, const Header& header, const DecodeOptions& /*options*/) {
  const std::string_view file = source.whole();
  Reader reader;
  DecodedImage image{.size = reader.open(file)};
  expect_size(header, image.size);
  png_structp png = reader.png;
  const int color_type = png_get_color_type(png, reader.info);
  image.format = (color_type & PNG_COLOR_MASK_COLOR) != 0 ? PixelFormat::rgb : PixelFormat::gray;
  // Pillow clips 16-bit gray, and keeps the high byte of every other 16-bit kind.
  const bool clip = color_type == PNG_COLOR_TYPE_GRAY && png_get_bit_depth(png, reader.info) == 16;

  reader.trap.run([&] {
    png_set_expand(png);
    png_set_strip_alpha(png);
    if (!clip) png_set_strip_16(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, reader.info);
    const std::size_t row_bytes = png_get_rowbytes(png, reader.info);
    image.pixels.resize(row_bytes * image.size.height);
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < image.size.height; ++y) png_read_row(png, &image.pixels[y * row_bytes], nullptr);
    }
  });
  if (clip) clip_to_bytes(image.pixels);
  return image;
}

}  // namespace

const Codec kPng{.read_headers = read_headers, .read_pixels = read_pixels};

}  // namespace tilefeed::io
