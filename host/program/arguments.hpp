// The checks that every back end makes before its first write, and the one description of pixel formats.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "program/workload.hpp"

namespace tilefeed::detail {

/// Component (plane, y, x) is at `first + plane * plane_stride + y * row_stride + x * pixel_stride`, with the planes in
/// the order R, G, B. So BGR has its `first` at byte 2 and a `plane_stride` of -1.
struct PixelLayout {
  const std::uint8_t* first = nullptr;
  std::int64_t plane_stride = 0;
  std::int64_t row_stride = 0;
  int pixel_stride = 1;
  int planes = 1;
  bool is_float = false;
};

inline bool is_planar(PixelFormat format) {
  return format == PixelFormat::planar_rgb || format == PixelFormat::planar_rgb_f32;
}

/// From one pixel to the next.
int pixel_bytes(PixelFormat format);

PixelLayout layout_of(const ImageView& image);

/// @throws std::invalid_argument, naming `name`, if `memory` is null, has fewer than `bytes`, or is misaligned.
void check_memory(std::span<const std::byte> memory, std::size_t bytes, DType dtype, std::string_view name);

/// Cuts one block of memory into the workload's buffers, after that same check.
std::vector<std::span<std::byte>> split_output(const Workload& workload, std::span<std::byte> output);

/// @throws std::invalid_argument if a count of threads is negative.
void check_threads(int threads);

/// @throws std::invalid_argument if the images' number, sizes or channels are not the workload's.
void check_images(const Workload& workload, std::span<const StridedImage> images);

/// The same check for a caller's views, whose pointers and strides are checked too.
std::vector<StridedImage> checked_images(const Workload& workload, std::span<const ImageView> images);

/// @throws std::invalid_argument if an image or a buffer does not fit the workload.
void check_arguments(const Workload& workload, std::span<const StridedImage> images, Buffers buffers);

/// The same, and no image may be in device memory.
void check_host_arguments(const Workload& workload, std::span<const StridedImage> images, Buffers buffers);

}  // namespace tilefeed::detail
