#include "io/codecs/canvas.hpp"

#include <cstring>

#include "base/on_white.hpp"

namespace tilefeed::io {
namespace {

bool is_gray(const Palette& palette) {
  return std::ranges::all_of(std::span(palette.colors).first(std::size_t{1} << palette.bits),
                             [](Color color) { return color.red == color.green && color.red == color.blue; });
}

/// Returns the AND of all the alphas, which is 255 only if every pixel is opaque.
template <int kChannels>
std::uint8_t drop_alpha(const std::uint8_t* __restrict components, std::size_t count, std::uint8_t* __restrict pixels) {
  std::uint8_t common = 255;
  for (std::size_t x = 0; x < count; ++x) {
    std::memcpy(pixels + x * kChannels, components + x * (kChannels + 1), kChannels);
    common &= components[x * (kChannels + 1) + kChannels];
  }
  return common;
}

template <std::size_t kEntryBytes>
void look_up(const std::uint8_t* table, const std::uint8_t* keys, std::span<std::uint8_t> row) {
  const std::size_t whole = row.size() / kEntryBytes;
  for (std::size_t at = 0; at < whole; ++at) {
    std::memcpy(&row[at * kEntryBytes], table + keys[at] * kEntryBytes, kEntryBytes);
  }
  if (const std::size_t rest = row.size() % kEntryBytes; rest != 0) {
    std::memcpy(&row[whole * kEntryBytes], table + keys[whole] * kEntryBytes, rest);
  }
}

template <int kChannels>
auto look_up_for(int indices_per_byte) {
  switch (indices_per_byte) {
    case 1:
      return look_up<kChannels>;
    case 2:
      return look_up<2 * kChannels>;
    case 4:
      return look_up<4 * kChannels>;
    default:
      return look_up<8 * kChannels>;
  }
}

}  // namespace

Palette gray_ramp(int bits, bool from_white) {
  Palette palette{.bits = bits};
  const int last = (1 << bits) - 1;
  for (int index = 0; index <= last; ++index) {
    const std::uint8_t gray = (from_white ? last - index : index) * 255 / last;
    palette.colors[index] = {.red = gray, .green = gray, .blue = gray};
  }
  return palette;
}

Canvas::Canvas(Size size, int channels, const DecodeOptions& options)
    : image_{.size = size, .format = channels == 1 ? PixelFormat::gray : PixelFormat::rgb},
      channels_(channels),
      white_background_(options.white_background),
      scale_gray16_(options.scale_gray16) {
  image_.pixels.resize(row_bytes() * size.height);
}

Canvas::Canvas(Size size, const Palette& palette, const DecodeOptions& options)
    : Canvas(size, is_gray(palette) ? 1 : 3, options) {
  indices_per_byte_ = 8 / palette.bits;
  for (int byte = 0; byte < 256; ++byte) {
    for (int shift = 8 - palette.bits; shift >= 0; shift -= palette.bits) {
      const Color color = palette.colors[byte >> shift & ((1 << palette.bits) - 1)];
      const std::array components{color.red, color.green, color.blue};
      for (int channel = 0; channel < channels_; ++channel) {
        byte_pixels_.push_back(white_background_ ? detail::on_white(components[channel], color.alpha)
                                                 : components[channel]);
      }
      byte_alphas_.push_back(color.alpha);
    }
  }
  if (white_background_ || std::ranges::min(byte_alphas_) == 255) byte_alphas_.clear();
}

void Canvas::put_with_alpha(int y, const std::uint8_t* components) {
  const std::size_t width = image_.size.width;
  std::uint8_t* pixel = row(y);
  const std::uint8_t common = (channels_ == 1 ? drop_alpha<1> : drop_alpha<3>)(components, width, pixel);
  if (!white_background_) {
    common_alpha_bits_ &= common;
  } else if (common != 255) {
    for (std::size_t x = 0; x < width; ++x, components += channels_ + 1) {
      for (int channel = 0; channel < channels_; ++channel)
        *pixel++ = detail::on_white(components[channel], components[channels_]);
    }
  }
}

void Canvas::put_indices(int y, const std::uint8_t* indices) {
  const auto expand = channels_ == 1 ? look_up_for<1>(indices_per_byte_) : look_up_for<3>(indices_per_byte_);
  expand(byte_pixels_.data(), indices, {row(y), row_bytes()});
  if (byte_alphas_.empty() || common_alpha_bits_ != 255) return;
  std::vector<std::uint8_t> alphas(image_.size.width);
  look_up_for<1>(indices_per_byte_)(byte_alphas_.data(), indices, alphas);
  common_alpha_bits_ = std::ranges::min(alphas);
}

void Canvas::note_damage(std::string message) {
  if (damage_.empty()) damage_ = std::move(message);
}

DecodedImage Canvas::finish() {
  using enum DecodeWarning::Kind;
  if (common_alpha_bits_ != 255) {
    const bool black = std::ranges::max(image_.pixels) == 0;
    image_.warnings.push_back({.kind = alpha_dropped,
                               .message = black ? "transparency is dropped, which leaves the page all black"
                                                : "transparency is dropped, so the colours hidden under it show"});
  }
  if (clipped_bits_ != 0) {
    image_.warnings.push_back(
        {.kind = gray16_clipped, .message = "16-bit gray is clipped at 255, so all but the darkest shades turn white"});
  }
  if (!damage_.empty()) {
    image_.warnings.push_back(
        {.kind = damaged, .message = "the file is damaged, so part of the picture may be wrong (" + damage_ + ")"});
  }
  return std::move(image_);
}

}  // namespace tilefeed::io
