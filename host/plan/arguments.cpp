#include "plan/arguments.hpp"

#include "plan/error.hpp"

namespace tilefeed::detail {
namespace {

/// Far above any real stride, and low enough that no offset overflows.
constexpr std::int64_t kMaxRowStride = std::int64_t{1} << 36;

void check_layout(const ImageView& image, std::size_t index) {
  const Size size = image.size;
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
}

}  // namespace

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

void check_threads(int threads) {
  if (threads < 0) refuse("the thread count is {}; it must be positive, or 0 for all CPUs", threads);
}

void check_images(const PlanData& plan, std::span<const StridedImage> images) {
  if (images.size() != plan.images.size()) {
    refuse("{} images were given, but the plan is for {}", images.size(), plan.images.size());
  }
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Size size = images[i].size;
    if (const Size planned = plan.images[i].source; size != planned) {
      refuse("image {}: it is {}x{}, but the plan is for {}x{}", i, size.width, size.height, planned.width,
             planned.height);
    }
    if (plan.channels == 1 && images[i].channels != 1) {
      refuse("image {}: it has colour, but the plan is for gray images", i);
    }
  }
}

std::vector<StridedImage> checked_images(const PlanData& plan, std::span<const ImageView> images) {
  std::vector<StridedImage> strided;
  strided.reserve(images.size());
  for (const ImageView& image : images) {
    check_layout(image, strided.size());
    strided.push_back(strided_image(image));
  }
  check_images(plan, strided);
  return strided;
}

void check_host_arguments(const PlanData& plan, std::span<const ImageView> images, std::span<const std::byte> output) {
  checked_images(plan, images);
  check_output(plan, output);
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (images[i].memory == Memory::device) refuse("image {}: it is in device memory, which the CPU cannot read", i);
  }
}

}  // namespace tilefeed::detail
