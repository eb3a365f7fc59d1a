#include "program/arguments.hpp"

#include "base/error.hpp"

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
  if (is_planar(image.format) && image.plane_stride_bytes != 0 && image.plane_stride_bytes < row_bytes) {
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
    case PixelFormat::rgba_on_white:
    case PixelFormat::bgra_on_white:
    case PixelFormat::gray_f32:
    case PixelFormat::planar_rgb_f32:
      return 4;
    case PixelFormat::rgb_f32:
      return 12;
  }
  refuse("{} is not a pixel format", static_cast<int>(format));
}

PixelLayout layout_of(const ImageView& image) {
  const int pixel = pixel_bytes(image.format);
  const std::int64_t row =
      image.row_stride_bytes != 0 ? image.row_stride_bytes : std::int64_t{image.size.width} * pixel;
  const std::int64_t plane = image.plane_stride_bytes != 0 ? image.plane_stride_bytes : row * image.size.height;
  const bool is_float = image.format >= PixelFormat::gray_f32;
  switch (image.format) {
    case PixelFormat::gray:
    case PixelFormat::gray_f32:
      return {image.data, 0, row, pixel, 1, is_float};
    case PixelFormat::planar_rgb:
    case PixelFormat::planar_rgb_f32:
      return {image.data, plane, row, pixel, 3, is_float};
    case PixelFormat::rgb_f32:
      return {image.data, 4, row, pixel, 3, true};
    case PixelFormat::bgr:
    case PixelFormat::bgra:
    case PixelFormat::bgra_on_white:
      return {image.data + 2, -1, row, pixel, 3};
    default:
      return {image.data, 1, row, pixel, 3};
  }
}

void check_memory(std::span<const std::byte> memory, std::size_t bytes, DType dtype, std::string_view name) {
  if (memory.size() < bytes) refuse("{} has {} bytes, but the plan needs {}", name, memory.size(), bytes);
  if (memory.data() == nullptr && bytes > 0) refuse("{} is a null pointer", name);
  if (reinterpret_cast<std::uintptr_t>(memory.data()) % element_bytes(dtype) != 0) {
    refuse("{} is not aligned to its elements of {} bytes", name, element_bytes(dtype));
  }
}

std::vector<std::span<std::byte>> split_output(const Workload& workload, std::span<std::byte> output) {
  check_memory(output, workload.output_bytes(), workload.dtype, "the output");
  std::vector<std::span<std::byte>> buffers;
  for (const BufferRange& range : workload.buffers) buffers.push_back(output.subspan(range.offset_bytes, range.bytes));
  return buffers;
}

void check_threads(int threads) {
  if (threads < 0) refuse("the thread count is {}; it must be positive, or 0 for all CPUs", threads);
}

void check_images(const Workload& workload, std::span<const StridedImage> images) {
  if (images.size() != workload.sources.size()) {
    refuse("{} images were given, but the plan is for {}", images.size(), workload.sources.size());
  }
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Size size = images[i].size;
    if (const Size planned = workload.sources[i]; size != planned) {
      refuse("image {}: it is {}x{}, but the plan is for {}x{}", i, size.width, size.height, planned.width,
             planned.height);
    }
    if (images[i].is_float != workload.has_float_sources) {
      refuse("image {}: it holds {}, but the recipe's float_pixels is {}", i, images[i].is_float ? "floats" : "bytes",
             workload.has_float_sources ? "on" : "off");
    }
    if (workload.channels == 1 && images[i].channels != 1) {
      refuse("image {}: it has colour, but the plan is for gray images", i);
    }
    if (workload.refuses_blend && images[i].blends()) {
      refuse(
          "image {}: it has alpha, which this model's processor does not blend onto white; pass RGB, or use "
          "tilefeed.ImageProcessor",
          i);
    }
  }
}

std::vector<StridedImage> checked_images(const Workload& workload, std::span<const ImageView> images) {
  std::vector<StridedImage> strided;
  strided.reserve(images.size());
  for (const ImageView& image : images) {
    check_layout(image, strided.size());
    strided.push_back(strided_image(image, workload.blend));
  }
  check_images(workload, strided);
  return strided;
}

void check_arguments(const Workload& workload, std::span<const StridedImage> images, Buffers buffers) {
  check_images(workload, images);
  if (buffers.size() != workload.buffers.size()) {
    refuse("{} outputs were given, but the plan has {} tensors", buffers.size(), workload.buffers.size());
  }
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    check_memory(buffers[i], workload.buffers[i].bytes, workload.dtype,
                 i == 0 ? "the output" : fmt::format("output {}", i));
  }
}

void check_host_arguments(const Workload& workload, std::span<const StridedImage> images, Buffers buffers) {
  check_arguments(workload, images, buffers);
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (images[i].memory == Memory::device) refuse("image {}: it is in device memory, which the CPU cannot read", i);
  }
}

}  // namespace tilefeed::detail
