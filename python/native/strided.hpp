// Images as array libraries hold them, with any strides and with alpha, and their way to an ImageView.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "io/on_white.hpp"
#include "tilefeed/image.hpp"

namespace tilefeed::python {

/// What becomes of a fourth channel. Both blends are onto white.
enum class Alpha {
  drop,
  blend,          ///< Rounds to nearest, as Pillow's `alpha_composite` and transformers' Pillow back end do.
  blend_float32,  ///< Scales in `float` and truncates, as transformers' torchvision back end does.
};

/// Strides are in bytes, and may be zero or negative.
struct StridedImage {
  const std::uint8_t* data = nullptr;
  Size size;
  int channels = 3;  ///< 1, 3 or 4.
  std::int64_t row_stride = 0;
  std::int64_t pixel_stride = 0;
  std::int64_t channel_stride = 0;
  Alpha alpha = Alpha::drop;
  Memory memory = Memory::host;

  [[nodiscard]] constexpr bool blends() const { return channels == 4 && alpha != Alpha::drop; }
  [[nodiscard]] constexpr int repacked_channels() const { return channels == 1 ? 1 : 3; }
  [[nodiscard]] std::size_t repacked_bytes() const {
    return static_cast<std::size_t>(size.width) * size.height * repacked_channels();
  }
  [[nodiscard]] ImageView repacked_view(const std::uint8_t* pixels) const {
    return {pixels, size, channels == 1 ? PixelFormat::gray : PixelFormat::rgb, memory};
  }
};

constexpr std::uint8_t over_white(int sample, int opacity, Alpha alpha) {
  if (alpha == Alpha::blend) return io::on_white(sample, opacity);
  constexpr auto kScale = static_cast<float>(1.0 / 255);
  const float share = static_cast<float>(opacity) * kScale;
  return static_cast<std::uint8_t>((static_cast<float>(sample) * kScale * share + (1 - share)) * 255.999F);
}

/// Writes the `repacked_channels()` bytes of the pixel at `from`. Device code calls it too.
constexpr void repack_pixel(const StridedImage& image, const std::uint8_t* from, std::uint8_t* to) {
  const int opacity = image.blends() ? from[3 * image.channel_stride] : 255;
  for (int channel = 0; channel < image.repacked_channels(); ++channel) {
    const std::uint8_t sample = from[channel * image.channel_stride];
    to[channel] = opacity == 255 ? sample : over_white(sample, opacity, image.alpha);
  }
}

/// The same memory, if the back ends can read it as it is.
std::optional<ImageView> direct_view(const StridedImage& image);

/// A view of each image, with the host images repacked where they must be.
struct Views {
  explicit Views(std::span<const StridedImage> images);

  std::vector<ImageView> views;
  std::vector<std::size_t> left_to_repack;  ///< The device images whose views are still empty.
  std::vector<std::unique_ptr<std::uint8_t[]>> copies;
};

}  // namespace tilefeed::python
