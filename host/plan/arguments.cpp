#include "plan/arguments.hpp"

#include "plan/error.hpp"

namespace tilefeed::detail {
namespace {

/// Far above any real stride, and low enough that no offset overflows.
constexpr std::int64_t kMaxRowStride = std::int64_t{1} << 36;

int pixel_bytes(PixelFormat format) {
  switch (format) {
    case PixelFormat::gray:
    case PixelFormat::planar_rgb:
      return 1;
    case PixelFormat::rgb:
    case PixelFormat::bgr:
      return 3;
    case PixelFormat::rgba:
    case PixelFormat::bgra:
      return 4;
  }
  refuse("{} is not a pixel format", static_cast<int>(format));
}

void check_image(const ImageView& image, std::size_t index, Size planned, int channels) {
  const Size size = image.size;
  if (size != planned) {
    refuse("image {}: it is {}x{}, but the plan is for {}x{}", index, size.width, size.height, planned.width,
           planned.height);
  }
  if (image.data == nullptr) refuse("image {}: the pixel pointer is null", index);
  const std::int64_t row_bytes = std::int64_t{size.width} * pixel_bytes(image.format);
  const std::int64_t stride = image.row_stride_bytes;
  if (stride != 0 && stride < row_bytes) {
    refuse("image {}: the row stride is {} bytes, but {} pixels need {}", index, stride, size.width, row_bytes);
  }
  if (stride > kMaxRowStride) refuse("image {}: the row stride is {} bytes; the limit is 2^36", index, stride);
  // Planes may interleave by rows, as in a [height, 3, width] array, so a plane stride need only clear one row.
  if (image.format == PixelFormat::planar_rgb && image.plane_stride_bytes != 0 &&
      image.plane_stride_bytes < row_bytes) {
    refuse("image {}: the plane stride is {} bytes, but one row needs {}", index, image.plane_stride_bytes, row_bytes);
  }
  if (channels == 1 && image.format != PixelFormat::gray) {
    refuse("image {}: it has colour, but the plan is for gray images", index);
  }
}

}  // namespace

Samples samples_of(const ImageView& image) {
  const int pixel = pixel_bytes(image.format);
  const std::int64_t row =
      image.row_stride_bytes != 0 ? image.row_stride_bytes : std::int64_t{image.size.width} * pixel;
  switch (image.format) {
    case PixelFormat::gray:
      return {image.data, 0, row, pixel, 1};
    case PixelFormat::planar_rgb:
      return {image.data, image.plane_stride_bytes != 0 ? image.plane_stride_bytes : row * image.size.height, row, 1,
              3};
    case PixelFormat::bgr:
    case PixelFormat::bgra:
      return {image.data + 2, -1, row, pixel, 3};
    default:
      return {image.data, 1, row, pixel, 3};
  }
}

void check_output(const PlanData& plan, std::span<const std::byte> buffer, const char* name) {
  if (buffer.size() < plan.output_bytes) {
    refuse("{} has {} bytes, but the plan needs {}", name, buffer.size(), plan.output_bytes);
  }
  if (buffer.data() == nullptr) refuse("{} is a null pointer", name);
  const std::size_t element = element_bytes(plan.values->dtype);
  if (reinterpret_cast<std::uintptr_t>(buffer.data()) % element != 0) {
    refuse("{} is not aligned to its elements of {} bytes", name, element);
  }
}

void check_arguments(const PlanData& plan, std::span<const ImageView> images, std::span<const std::byte> output) {
  if (images.size() != plan.images.size()) {
    refuse("{} images were given, but the plan is for {}", images.size(), plan.images.size());
  }
  for (std::size_t i = 0; i < images.size(); ++i) check_image(images[i], i, plan.images[i].source, plan.channels);
  check_output(plan, output);
}

void check_host_arguments(const PlanData& plan, std::span<const ImageView> images, std::span<const std::byte> output) {
  check_arguments(plan, images, output);
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (images[i].memory != Memory::host) refuse("image {}: it is in device memory, which the CPU cannot read", i);
  }
}

}  // namespace tilefeed::detail
