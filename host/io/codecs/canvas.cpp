#include "io/codecs/canvas.hpp"

#include <cstring>

#include "base/on_white.hpp"
#include "base/system.hpp"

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

std::span<std::uint8_t> allocate_pixels(DecodedImage& image, const Allocate& allocate) {
  const std::size_t bytes =
      std::size_t{image.format == PixelFormat::gray ? 1U : 3U} * image.size.width * image.size.height;
  if (!allocate) {
    detail::reserve_fresh(image.pixels, bytes);
    image.pixels.resize(bytes);
    return image.pixels;
  }
  // The memory may hold an earlier page, which would show where a damaged file leaves pixels out.
  return {static_cast<std::uint8_t*>(std::memset(allocate(bytes), 0, bytes)), bytes};
}

void cmyk_to_rgb(const std::uint8_t* cmyk, std::size_t width, std::uint8_t* rgb) {
  for (std::size_t x = 0; x < width; ++x, cmyk += 4) {
    for (int channel = 0; channel < 3; ++channel) *rgb++ = ((255 - cmyk[channel]) * (255 - cmyk[3]) + 127) / 255;
  }
}

Canvas::Canvas(Size size, int channels, const ReadOptions& options)
    : image_{.size = size, .format = channels == 1 ? PixelFormat::gray : PixelFormat::rgb},
      pixels_(allocate_pixels(image_, options.allocate)),
      channels_(channels),
      white_background_(options.white_background),
      scale_gray16_(options.scale_gray16),
      alphas_(options.alphas),
      whitens_key_(options.whiten_key && !options.white_background) {
  if (alphas_ != nullptr) alphas_->assign(pixels_.size() / channels, 255);
}

Canvas::Canvas(Size size, const Palette& palette, const ReadOptions& options)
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
  indices_are_grays_ = byte_pixels_.size() == 256;
  for (int index = 0; index < 256; ++index) indices_are_grays_ = indices_are_grays_ && byte_pixels_[index] == index;
  if (white_background_ || std::ranges::min(byte_alphas_) == 255) byte_alphas_.clear();
}

void Canvas::put_with_alpha(int y, const std::uint8_t* components) {
  const std::size_t width = image_.size.width;
  std::uint8_t* pixel = row(y);
  const std::uint8_t common = (channels_ == 1 ? drop_alpha<1> : drop_alpha<3>)(components, width, pixel);
  for (std::size_t x = 0; alphas_ != nullptr && x < width; ++x)
    (*alphas_)[y * width + x] = components[x * (channels_ + 1) + channels_];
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
  if (indices_are_grays_) {
    std::memcpy(row(y), indices, row_bytes());
  } else {
    expand(byte_pixels_.data(), indices, {row(y), row_bytes()});
  }
  if (byte_alphas_.empty() || (common_alpha_bits_ != 255 && alphas_ == nullptr)) return;
  std::vector<std::uint8_t> alphas(image_.size.width);
  look_up_for<1>(indices_per_byte_)(byte_alphas_.data(), indices, alphas);
  common_alpha_bits_ &= std::ranges::min(alphas);
  if (alphas_ != nullptr) std::ranges::copy(alphas, &(*alphas_)[y * alphas.size()]);
}

void Canvas::set_key(Color key, Color shown) {
  if (!whitens_key_) return;
  key_ = key;
  key_is_all_transparency_ = key == shown;
}

void Canvas::whiten_key() {
  if (!key_) return;
  const std::array key{key_->red, key_->green, key_->blue};
  if (channels_ == 1) {
    std::ranges::replace(pixels_, key[0], 255);
  } else {
    for (std::size_t at = 0; at < pixels_.size(); at += 3) {
      if (std::memcmp(&pixels_[at], key.data(), 3) == 0) std::memset(&pixels_[at], 255, 3);
    }
  }
  if (key_is_all_transparency_) common_alpha_bits_ = 255;
}

void Canvas::note_damage(std::string message) {
  if (damage_.empty()) damage_ = std::move(message);
}

DecodedImage Canvas::finish() {
  using enum DecodeWarning::Kind;
  whiten_key();
  if (common_alpha_bits_ != 255) {
    const bool black = std::ranges::max(pixels_) == 0;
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
