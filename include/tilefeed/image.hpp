#pragma once

#include <cstdint>

namespace tilefeed {

struct Size {
  int width = 0;
  int height = 0;
  friend bool operator==(const Size&, const Size&) = default;
};

/// The longest side an image may have. Pillow holds sizes in `float`, so it has no exact answer beyond this.
inline constexpr int kMaxSide = 1 << 24;

/// Each channel of a pixel is one byte, unless the name ends in `f32`. Those need a recipe with `float_pixels`.
enum class PixelFormat {
  gray,
  rgb,
  bgr,
  rgba,  ///< The fourth byte is ignored, so this also serves RGBX.
  bgra,  ///< The same, with blue first.
  planar_rgb,
  rgba_on_white,  ///< Blended onto white by its alpha, as transformers' processors do with an RGBA image.
  bgra_on_white,  ///< The same, with blue first.
  gray_f32,
  rgb_f32,
  planar_rgb_f32,
};

enum class Memory {
  host,
  device,
  /// Page-locked host memory that the GPU may read after a call has returned. The pixels must be ready when the call is
  /// made, and stay unchanged until the stream has passed it. If the memory is not page-locked, this is `host`.
  pinned,
};

/// Pixels that the caller owns, top row first, at any alignment.
struct ImageView {
  const std::uint8_t* data = nullptr;
  Size size;
  PixelFormat format = PixelFormat::rgb;
  Memory memory = Memory::host;
  std::int64_t row_stride_bytes = 0;    ///< 0 means that rows are packed.
  std::int64_t plane_stride_bytes = 0;  ///< For a planar format; 0 means `height` row strides.
};

}  // namespace tilefeed
