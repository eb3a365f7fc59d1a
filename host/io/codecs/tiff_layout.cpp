#include "io/codecs/tiff_layout.hpp"

#include <fmt/core.h>

#include <climits>
#include <cstring>

namespace tilefeed::io {
namespace {

using Alpha = TiffLayout::Alpha;

constexpr int kMaxComponents = 6;  // As in Pillow.

[[noreturn]] void refuse(std::string_view kind) {
  throw DecodeError(fmt::format("a TIFF with {} is not supported; convert it to 8-bit gray or RGB", kind));
}

int colors_of(int photometric, int components) {
  switch (photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE:
      return 1;
    case PHOTOMETRIC_RGB:
      return 3;
    case PHOTOMETRIC_YCBCR:
      return components == 1 ? 1 : 3;
    case PHOTOMETRIC_SEPARATED:
      return 4;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
    case PHOTOMETRIC_ITULAB:
      refuse("Lab colour");
    case PHOTOMETRIC_CFA:
      refuse("a camera's raw sensor data");
    default:
      refuse(fmt::format("photometric interpretation {}", photometric));
  }
}

Alpha alpha_of(const TiffFile& file) {
  std::uint16_t count = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  if (count == 0 || kinds[0] == EXTRASAMPLE_UNSPECIFIED) return Alpha::none;
  return kinds[0] == EXTRASAMPLE_ASSOCALPHA ? Alpha::premultiplied : Alpha::straight;
}

Palette palette_of(const TiffFile& file, int bits) {
  const std::uint16_t* red = nullptr;
  const std::uint16_t* green = nullptr;
  const std::uint16_t* blue = nullptr;
  if (TIFFGetField(file.get(), TIFFTAG_COLORMAP, &red, &green, &blue) == 0) refuse("no colours in its palette");
  const auto high = [](std::uint16_t value) -> std::uint8_t { return value >> 8; };
  Palette palette{.bits = bits};
  for (int index = 0; index < 1 << bits; ++index) {
    palette.colors[index] = {.red = high(red[index]), .green = high(green[index]), .blue = high(blue[index])};
  }
  return palette;
}

void check_encoding(const TiffFile& file, int compression) {
  const int format = file.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  if (format == SAMPLEFORMAT_IEEEFP) refuse("floating-point samples");
  if (format != SAMPLEFORMAT_UINT) refuse("signed, complex or untyped samples");
  // JBIG is left out everywhere, because the only library for it is under the GPL.
  if (compression == COMPRESSION_JBIG || TIFFIsCODECConfigured(compression) == 0) {
    const TIFFCodec* codec = TIFFFindCODEC(compression);
    refuse(fmt::format("{} compression", codec != nullptr ? codec->name : fmt::format("type {}", compression)));
  }
}

std::uint16_t component16(const std::uint8_t* components, std::size_t index) {
  std::uint16_t component = 0;
  std::memcpy(&component, components + 2 * index, sizeof component);
  return component;
}

/// Leaves only the first `kept` components of each pixel, with 8 bits each.
void compact(const TiffLayout& layout, int kept, std::uint8_t* components) {
  if (layout.bits == 8 && kept == layout.components) return;
  std::uint8_t* target = components;
  for (std::size_t x = 0, width = layout.size.width; x < width; ++x) {
    for (std::size_t at = x * layout.components, end = at + kept; at < end; ++at) {
      *target++ = layout.bits == 8 ? components[at] : component16(components, at) >> 8;
    }
  }
}

void divide_by_alpha(std::span<std::uint8_t> row, int colors) {
  for (std::size_t at = 0; at < row.size(); at += colors + 1) {
    const int alpha = row[at + colors];
    if (alpha == 255) continue;
    for (std::uint8_t& value : row.subspan(at, colors)) value = alpha == 0 ? 0 : std::min(value * 255 / alpha, 255);
  }
}

}  // namespace

TiffLayout read_tiff_layout(const TiffFile& file) {
  const int compression = file.tag<std::uint16_t>(TIFFTAG_COMPRESSION);
  check_encoding(file, compression);
  const auto side = [&](int tag) {
    return static_cast<int>(std::min<unsigned>(file.tag<std::uint32_t>(tag), INT_MAX));
  };
  const int photometric = file.tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC);
  const int bits = file.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const int components = file.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const int colors = colors_of(photometric, components);
  TiffLayout layout{.size = {.width = side(TIFFTAG_IMAGEWIDTH), .height = side(TIFFTAG_IMAGELENGTH)},
                    .bits = bits,
                    .components = components,
                    .colors = colors,
                    .alpha = components > colors ? alpha_of(file) : Alpha::none,
                    .planar = components > 1 && file.tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
                    .ycbcr = colors == 3 && (photometric == PHOTOMETRIC_YCBCR || compression == COMPRESSION_OJPEG),
                    .jpeg = compression == COMPRESSION_JPEG};

  const bool from_white = photometric == PHOTOMETRIC_MINISWHITE;
  const bool indexed = photometric == PHOTOMETRIC_PALETTE || from_white || bits < 8;
  // Pillow does not invert these, and so shows a negative.
  if (from_white && bits == 16) refuse("16-bit gray in which 0 is white");
  if (layout.ycbcr && (compression == COMPRESSION_NONE || components != 3)) refuse("raw YCbCr, or YCbCr with alpha");
  if (colors == 4 && layout.alpha != Alpha::none) refuse("CMYK and alpha");
  if (indexed && colors == 1 && components > 1 && (bits != 8 || layout.alpha != Alpha::none)) {
    refuse("alpha beside a palette or inverted or packed gray");
  }
  const bool known_bits = indexed ? colors == 1 && (bits == 1 || bits == 2 || bits == 4 || bits == 8)
                                  : bits == 8 || (bits == 16 && !layout.ycbcr);
  if (!known_bits || components < colors || components > kMaxComponents) {
    refuse(fmt::format("{}-bit samples, {} to a pixel,", bits, components));
  }
  if (indexed)
    layout.palette = photometric == PHOTOMETRIC_PALETTE ? palette_of(file, bits) : gray_ramp(bits, from_white);
  return layout;
}

void put_tiff_row(const TiffLayout& layout, std::uint8_t* components, int y, Canvas& canvas) {
  const std::size_t width = layout.size.width;
  std::uint8_t* row = canvas.row(y);
  if (layout.palette) {
    if (layout.components > 1) compact(layout, 1, components);
    canvas.put_indices(y, components);
  } else if (layout.alpha != Alpha::none) {
    compact(layout, layout.colors + 1, components);
    if (layout.alpha == Alpha::premultiplied) divide_by_alpha({components, width * (layout.colors + 1)}, layout.colors);
    canvas.put_with_alpha(y, components);
  } else if (layout.colors == 1 && layout.bits == 16) {
    for (std::size_t x = 0; x < width; ++x)
      row[x] = canvas.narrow_gray16(component16(components, x * layout.components));
  } else if (layout.colors == 4) {
    compact(layout, 4, components);
    cmyk_to_rgb(components, width, row);
  } else {
    compact(layout, layout.colors, components);
    std::memcpy(row, components, canvas.row_bytes());
  }
}

}  // namespace tilefeed::io
