#include "program/strided.hpp"

#include "program/arguments.hpp"

namespace tilefeed::detail {

StridedImage strided_image(const ImageView& image, Alpha blend) {
  const PixelLayout pixels = layout_of(image);
  const bool has_alpha = pixels.pixel_stride == 4 && !pixels.is_float;
  const bool blends = image.format == PixelFormat::rgba_on_white || image.format == PixelFormat::bgra_on_white;
  return {.data = pixels.first,
          .size = image.size,
          .channels = has_alpha ? 4 : pixels.planes,
          .row_stride = pixels.row_stride,
          .pixel_stride = pixels.pixel_stride,
          .channel_stride = pixels.plane_stride,
          .alpha_offset = has_alpha ? 3 - (pixels.first - image.data) : 0,
          .alpha = blends ? blend : Alpha::drop,
          .memory = image.memory,
          .is_float = pixels.is_float};
}

std::optional<ImageView> direct_view(const StridedImage& image) {
  if (image.blends()) return std::nullopt;
  ImageView view{.data = image.data, .size = image.size, .memory = image.memory};
  const std::int64_t row_bytes = image.size.width * image.pixel_stride;
  // The stride of a single row may be anything.
  view.row_stride_bytes = image.size.height == 1 ? row_bytes : image.row_stride;
  if (view.row_stride_bytes < row_bytes) return std::nullopt;
  const std::int64_t component = image.is_float ? 4 : 1;
  const auto address = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(image.data));
  if ((address | view.row_stride_bytes | image.channel_stride) % component != 0) return std::nullopt;

  // Three channels of four are not enough, since the last pixel's fourth byte may not exist.
  const bool interleaved = image.pixel_stride == image.channels * component;
  const bool three = image.channels == 3;
  if (image.pixel_stride == component && (image.channels == 1 || image.channel_stride == 0)) {
    view.format = image.is_float ? PixelFormat::gray_f32 : PixelFormat::gray;
  } else if (image.pixel_stride == component && image.channel_stride >= row_bytes) {
    view.format = image.is_float ? PixelFormat::planar_rgb_f32 : PixelFormat::planar_rgb;
    view.plane_stride_bytes = image.channel_stride;
  } else if (interleaved && image.channel_stride == component) {
    view.format = image.is_float ? PixelFormat::rgb_f32 : three ? PixelFormat::rgb : PixelFormat::rgba;
  } else if (interleaved && image.channel_stride == -1 && (three || image.alpha_offset == 1)) {
    view.format = three ? PixelFormat::bgr : PixelFormat::bgra;
    view.data -= 2;
  } else {
    return std::nullopt;
  }
  return view;
}

int planes_of(const StridedImage& image) {
  const std::optional<ImageView> view = direct_view(image);
  return view ? layout_of(*view).planes : image.repacked_channels();
}

}  // namespace tilefeed::detail
