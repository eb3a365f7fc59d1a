#include "strided.hpp"

#include <cstring>

namespace tilefeed::python {
namespace {

bool is_opaque(const StridedImage& image) {
  for (int y = 0; y < image.size.height; ++y) {
    const std::uint8_t* opacity = image.data + y * image.row_stride + 3 * image.channel_stride;
    const std::int64_t width = image.size.width;
    std::uint8_t all = 255;
    if (image.pixel_stride == 4) {  // With a constant stride, the loop is vectorised.
      for (std::int64_t x = 0; x < width; ++x) all &= opacity[x * 4];
    } else {
      for (std::int64_t x = 0; x < width; ++x) all &= opacity[x * image.pixel_stride];
    }
    if (all != 255) return false;
  }
  return true;
}

/// `image` is a copy, which the stores cannot alias.
void repack(StridedImage image, std::uint8_t* to) {
  const int channels = image.repacked_channels();
  const auto row_bytes = static_cast<std::size_t>(image.size.width) * channels;
  const bool rows_are_packed =
      !image.blends() && image.pixel_stride == channels && (channels == 1 || image.channel_stride == 1);
  for (int y = 0; y < image.size.height; ++y, to += row_bytes) {
    const std::uint8_t* row = image.data + y * image.row_stride;
    if (rows_are_packed) {
      std::memcpy(to, row, row_bytes);
      continue;
    }
    for (std::int64_t x = 0; x < image.size.width; ++x) {
      repack_pixel(image, row + x * image.pixel_stride, to + x * channels);
    }
  }
}

}  // namespace

std::optional<ImageView> direct_view(const StridedImage& image) {
  if (image.memory == Memory::device ? image.blends() : image.blends() && !is_opaque(image)) return std::nullopt;
  ImageView view{.data = image.data, .size = image.size, .memory = image.memory};
  const std::int64_t row_bytes = image.size.width * image.pixel_stride;
  // The stride of a single row may be anything.
  view.row_stride_bytes = image.size.height == 1 ? row_bytes : image.row_stride;
  if (view.row_stride_bytes < row_bytes) return std::nullopt;

  if (image.pixel_stride == 1 && (image.channels == 1 || image.channel_stride == 0)) {
    view.format = PixelFormat::gray;
  } else if (image.pixel_stride == 1 && image.channel_stride >= row_bytes) {
    view.format = PixelFormat::planar_rgb;
    view.plane_stride_bytes = image.channel_stride;
  } else if (image.pixel_stride == image.channels && image.channel_stride == 1) {
    view.format = image.channels == 3 ? PixelFormat::rgb : PixelFormat::rgba;
  } else if (image.pixel_stride == 3 && image.channels == 3 && image.channel_stride == -1) {
    view.format = PixelFormat::bgr;
    view.data -= 2;
  } else {
    return std::nullopt;  // Even three channels of four: the last pixel's fourth byte may not exist.
  }
  return view;
}

Views::Views(std::span<const StridedImage> images) : views(images.size()) {
  for (std::size_t i = 0; i < images.size(); ++i) {
    const StridedImage& image = images[i];
    if (const auto view = direct_view(image)) {
      views[i] = *view;
    } else if (image.memory == Memory::device) {
      left_to_repack.push_back(i);
    } else {
      copies.push_back(std::make_unique_for_overwrite<std::uint8_t[]>(image.repacked_bytes()));
      repack(image, copies.back().get());
      views[i] = image.repacked_view(copies.back().get());
    }
  }
}

}  // namespace tilefeed::python
