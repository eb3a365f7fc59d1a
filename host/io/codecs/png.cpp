// PNG through libpng, with none of its transformations: they treat gamma and 16-bit gray otherwise than Pillow.
#include <png.h>

#include <charconv>
#include <cstring>
#include <optional>
#include <string>

#include "io/codec.hpp"
#include "io/codecs/bytes.hpp"
#include "io/codecs/canvas.hpp"
#include "io/codecs/error_trap.hpp"
#include "io/codecs/png_rows.hpp"
#include "io/orientation.hpp"

namespace tilefeed::io {
namespace {

constexpr std::size_t kSignatureBytes = 8;

/// libpng's state, whose callbacks point to it.
struct PngReader {
  ErrorTrap trap;
  std::string_view unread;
  png_structp png = nullptr;
  png_infop info = nullptr;

  PngReader() = default;
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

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
    static_cast<PngReader*>(png_get_error_ptr(png))->trap.fail("the PNG is damaged", detail);
  }

  static void on_read(png_structp png, png_bytep target, std::size_t count) {
    PngReader& reader = *static_cast<PngReader*>(png_get_io_ptr(png));
    if (count > reader.unread.size()) reader.trap.fail("the PNG is truncated", "it ends before its last pixel");
    std::memcpy(target, reader.unread.data(), count);
    reader.unread.remove_prefix(count);
  }
};

struct Metadata {
  std::string exif;
  /// A shortened PNG: every text chunk is moved ahead of the first IDAT, and it ends after that IDAT's length and type.
  std::string file;
};

/// The orientation may follow the pixels, where libpng gets only by inflating them. This skips them instead.
Metadata gather_metadata(Source& source) {
  Metadata metadata{.file = std::string(source.view(0, kSignatureBytes))};
  std::string pixels_head;
  for (std::uint64_t at = kSignatureBytes;;) {
    const std::string head(source.view(at, kPngHeadBytes));
    if (head.size() < kPngHeadBytes) break;
    const std::uint64_t length = png_get_uint_32(unsigned_data(head));
    const std::uint64_t chunk_bytes = kPngHeadBytes + length + kPngCrcBytes;
    const std::string_view type = std::string_view(head).substr(4);
    if (type == "IDAT" && pixels_head.empty()) pixels_head = head;
    const bool next_frame = type == "fcTL" && !pixels_head.empty();
    if (type == "IEND" || next_frame || at + kPngHeadBytes + length > source.size()) break;
    if (type == "eXIf") metadata.exif = source.view(at + kPngHeadBytes, length);
    if (at + chunk_bytes > source.size()) break;
    const bool required = pixels_head.empty() && (type == "IHDR" || type == "PLTE");
    if (required || type == "tEXt" || type == "zTXt" || type == "iTXt") metadata.file += source.view(at, chunk_bytes);
    at += chunk_bytes;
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

std::vector<Header> read_png_headers(Source& source, const ReadOptions& /*options*/) {
  const Metadata metadata = gather_metadata(source);
  PngReader reader;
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

/// How a row's components become pixels.
struct Layout {
  int bits = 8;
  int channels = 1;  ///< Without alpha.
  bool alpha = false;
  std::optional<std::array<unsigned, 3>> clear_color;  ///< The one colour that is transparent.
  std::optional<Palette> palette;
};

Layout layout_of(const PngReader& reader) {
  const int type = png_get_color_type(reader.png, reader.info);
  Layout layout{.bits = png_get_bit_depth(reader.png, reader.info),
                .channels = (type & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1,
                .alpha = (type & PNG_COLOR_MASK_ALPHA) != 0};
  png_bytep alphas = nullptr;
  int alpha_count = 0;
  png_color_16p clear = nullptr;
  png_get_tRNS(reader.png, reader.info, &alphas, &alpha_count, &clear);

  if (type == PNG_COLOR_TYPE_PALETTE) {
    png_colorp colors = nullptr;
    int count = 0;
    png_get_PLTE(reader.png, reader.info, &colors, &count);
    layout.palette = Palette{.bits = layout.bits};
    for (int index = 0; index < count; ++index) {
      layout.palette->colors[index] = {.red = colors[index].red,
                                       .green = colors[index].green,
                                       .blue = colors[index].blue,
                                       .alpha = index < alpha_count ? alphas[index] : png_byte{255}};
    }
  } else if (layout.bits < 8) {
    layout.palette = gray_ramp(layout.bits);
    if (clear != nullptr) layout.palette->colors[clear->gray & ((1 << layout.bits) - 1)].alpha = 0;
  } else if (clear != nullptr) {
    layout.clear_color = {layout.channels == 1 ? clear->gray : clear->red, clear->green, clear->blue};
  }
  return layout;
}

/// Pillow keeps a palette's transparency only if it is one colour, and wholly clear. Of another key it keeps each low
/// byte, which it scales only if the depth is 1.
void tell_key(const PngReader& reader, const Layout& layout, Canvas& canvas) {
  if (png_get_color_type(reader.png, reader.info) == PNG_COLOR_TYPE_PALETTE) {
    const auto& colors = layout.palette.value().colors;
    const auto is_not_opaque = [](Color color) { return color.alpha != 255; };
    if (std::ranges::count_if(colors, is_not_opaque) != 1) return;
    if (const Color key = *std::ranges::find_if(colors, is_not_opaque); key.alpha == 0) canvas.set_key(key, key);
    return;
  }
  png_color_16p clear = nullptr;
  if (png_get_tRNS(reader.png, reader.info, nullptr, nullptr, &clear) == 0) return;
  if (layout.bits == 16 && layout.channels == 1 && clear->gray % 256 != 0) return;  // Pillow takes it for a red.
  const auto color_by = [&](auto byte_of) {
    const auto byte = [&](unsigned sample) {
      return static_cast<std::uint8_t>(byte_of(layout.channels == 1 ? clear->gray : sample));
    };
    return Color{byte(clear->red), byte(clear->green), byte(clear->blue)};
  };
  const auto kept = [&](unsigned sample) { return layout.bits == 1 && sample != 0 ? 255 : sample; };
  const auto shown = [&](unsigned sample) {
    if (layout.bits < 16) return sample * 255 / ((1U << layout.bits) - 1);
    return layout.channels == 1 ? std::min(sample, 255U) : sample >> 8;
  };
  canvas.set_key(color_by(kept), color_by(shown));
}

/// Converts a row of 8- or 16-bit components to 8-bit ones with alpha. Pillow clips 16-bit gray without alpha, and
/// keeps the high byte of every other 16-bit kind.
void normalise_row(const Layout& layout, const std::uint8_t* components, Canvas& canvas, std::span<std::uint8_t> row) {
  const int component_bytes = layout.bits / 8;
  const bool gray16 = component_bytes == 2 && layout.channels == 1 && !layout.alpha;
  for (auto target = row.begin(); target != row.end();) {
    bool clear = layout.clear_color.has_value();
    for (int channel = 0; channel < layout.channels; ++channel, components += component_bytes) {
      const unsigned component = component_bytes == 2 ? png_get_uint_16(components) : *components;
      clear = clear && component == (*layout.clear_color)[channel];
      *target++ = gray16 ? canvas.narrow_gray16(component) : *components;
    }
    *target++ = layout.alpha ? *components : clear ? 0 : 255;
    if (layout.alpha) components += component_bytes;
  }
}

void read_any_rows(PngReader& reader, PngRows rows, const PutRow& put) {
  int passes = 1;
  reader.trap.run([&] {
    passes = png_set_interlace_handling(reader.png);
    png_read_update_info(reader.png, reader.info);
  });
  const std::size_t stride = passes == 1 ? 0 : rows.row_bytes;
  std::vector<std::uint8_t> components(stride * (rows.count - 1) + rows.row_bytes);
  for (int pass = 1; pass <= passes; ++pass) {
    for (int y = 0; y < rows.count; ++y) {
      reader.trap.run([&] { png_read_row(reader.png, &components[y * stride], nullptr); });
      if (pass == passes) put(y, &components[y * stride]);
    }
  }
}

/// The bytes that the IDAT chunks inflate to: each pass's rows, with their filter bytes.
std::size_t filtered_bytes(Size size, int pixel_bits, bool interlaced) {
  const auto bytes_of = [&](std::size_t width, std::size_t height) {
    return width == 0 ? 0 : height * (1 + (width * pixel_bits + 7) / 8);
  };
  if (!interlaced) return bytes_of(size.width, size.height);
  std::size_t bytes = 0;
  for (int pass = 0; pass < PNG_INTERLACE_ADAM7_PASSES; ++pass)
    bytes += bytes_of(PNG_PASS_COLS(size.width, pass), PNG_PASS_ROWS(size.height, pass));
  return bytes;
}

/// `damage` is what has been mended in `file`, if anything.
DecodedImage read_file(std::string_view file, const Header& header, const ReadOptions& options,
                       const char* damage = "") {
  PngReader reader;
  expect_size(header, reader.open(file));
  const PngRows rows{
      .count = header.size.height,
      .row_bytes = png_get_rowbytes(reader.png, reader.info),
      .pixel_bytes = (png_get_channels(reader.png, reader.info) * png_get_bit_depth(reader.png, reader.info) + 7) / 8};
  const std::string_view chunks = file.substr(file.size() - reader.unread.size() - kPngHeadBytes);
  expect_enough_data("PNG", rows.row_bytes * rows.count, pixel_chunk_bytes(chunks), kMostDeflatedPerByte);
  const Layout layout = layout_of(reader);
  Canvas canvas =
      layout.palette ? Canvas(header.size, *layout.palette, options) : Canvas(header.size, layout.channels, options);
  if (layout.bits != 16 || !options.scale_gray16) tell_key(reader, layout, canvas);

  std::vector<std::uint8_t> normalised(canvas.row_bytes() + header.size.width);
  const PutRow put = [&](int y, const std::uint8_t* components) {
    if (layout.palette) {
      canvas.put_indices(y, components);
    } else if (layout.bits == 16 || layout.clear_color) {
      normalise_row(layout, components, canvas, normalised);
      canvas.put_with_alpha(y, normalised.data());
    } else if (layout.alpha) {
      canvas.put_with_alpha(y, components);
    } else {
      std::memcpy(canvas.row(y), components, canvas.row_bytes());
    }
  };

  const bool interlaced = png_get_interlace_type(reader.png, reader.info) != PNG_INTERLACE_NONE;
  try {
    if (interlaced || !read_intact_png_rows(chunks, rows, put)) read_any_rows(reader, rows, put);
  } catch (const DecodeError&) {
    const int pixel_bits = png_get_channels(reader.png, reader.info) * layout.bits;
    const auto mended =
        *damage != 0 ? std::nullopt : mended_pixel_chunk(chunks, filtered_bytes(header.size, pixel_bits, interlaced));
    if (!mended) throw;
    return read_file(std::string(file.substr(0, file.size() - chunks.size())) + *mended, header, options,
                     "a checksum of its pixels is wrong or missing");
  }
  canvas.note_damage(damage);
  return canvas.finish();
}

DecodedImage read_png_pixels(Source& source, const Header& header, const ReadOptions& options) {
  return read_file(source.whole(), header, options);
}

}  // namespace

const Codec kPng{.read_headers = read_png_headers, .read_pixels = read_png_pixels};

}  // namespace tilefeed::io
