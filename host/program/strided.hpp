// Images as array libraries hold them: with any strides, and perhaps with alpha to blend.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/on_white.hpp"
#include "tilefeed/image.hpp"

namespace tilefeed::detail {

/// What becomes of a fourth channel. Both blends are onto white.
enum class Alpha {
  drop,
  blend,          ///< Rounds to nearest, as Pillow's `alpha_composite` and transformers' Pillow back end do.
  blend_float32,  ///< Scales in `float` and truncates, as transformers' torchvision back end does.
};

/// Strides are in bytes, and may be zero or negative.
struct StridedImage {
  const std::uint8_t* data = nullptr;  ///< The red or gray byte of the top left pixel.
  Size size;
  int channels = 3;  ///< 1, 3 or 4.
  std::int64_t row_stride = 0;
  std::int64_t pixel_stride = 0;
  std::int64_t channel_stride = 0;  ///< From red to green, and from green to blue.
  std::int64_t alpha_offset = 0;    ///< From red to the fourth channel, if there is one.
  Alpha alpha = Alpha::drop;
  Memory memory = Memory::host;
  bool is_float = false;  ///< Each channel is a float32, and not a byte. It then has no alpha.

  [[nodiscard]] constexpr bool blends() const { return channels == 4 && alpha != Alpha::drop; }

  /// To *repack* an image is to copy it as gray or RGB pixels with no gaps, with its alpha blended or dropped.
  [[nodiscard]] constexpr int repacked_channels() const { return channels == 1 ? 1 : 3; }
  [[nodiscard]] constexpr int repacked_pixel_bytes() const { return repacked_channels() * (is_float ? 4 : 1); }
  [[nodiscard]] std::size_t repacked_bytes() const {
    return static_cast<std::size_t>(size.width) * size.height * repacked_pixel_bytes();
  }
  [[nodiscard]] ImageView repacked_view(const std::uint8_t* pixels) const {
    if (is_float) return {pixels, size, channels == 1 ? PixelFormat::gray_f32 : PixelFormat::rgb_f32, memory};
    return {pixels, size, channels == 1 ? PixelFormat::gray : PixelFormat::rgb, memory};
  }
};

constexpr std::uint8_t over_white(int value, int opacity, Alpha alpha) {
  if (alpha == Alpha::blend) return on_white(value, opacity);
  constexpr auto kScale = static_cast<float>(1.0 / 255);
  const float share = static_cast<float>(opacity) * kScale;
  return static_cast<std::uint8_t>((static_cast<float>(value) * kScale * share + (1 - share)) * 255.999F);
}

/// Writes the `repacked_pixel_bytes()` of the pixel at `from`. Device code calls it too.
constexpr void repack_pixel(const StridedImage& image, const std::uint8_t* from, std::uint8_t* to) {
  if (image.is_float) {
    for (int i = 0; i < image.repacked_pixel_bytes(); ++i) to[i] = from[i / 4 * image.channel_stride + i % 4];
    return;
  }
  const int opacity = image.blends() ? from[image.alpha_offset] : 255;
  for (int channel = 0; channel < image.repacked_channels(); ++channel) {
    const std::uint8_t value = from[channel * image.channel_stride];
    to[channel] = opacity == 255 ? value : over_white(value, opacity, image.alpha);
  }
}

/// `blend` is used if the pixel format asks for a blend.
StridedImage strided_image(const ImageView& image, Alpha blend = Alpha::blend);

/// The same memory in a format that the back ends read, if there is one and there is no alpha to blend.
std::optional<ImageView> direct_view(const StridedImage& image);

/// How many planes a back end computes: 1 for a gray image, and otherwise 3.
int planes_of(const StridedImage& image);

}  // namespace tilefeed::detail
