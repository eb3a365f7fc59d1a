// The checks that every back end makes before its first write, and the one description of pixel formats.
#pragma once

#include <cstddef>
#include <span>

#include "plan/program.hpp"
#include "plan/strided.hpp"

namespace tilefeed::detail {

/// Sample (plane, y, x) is at `first + plane * plane_stride + y * row_stride + x * pixel_stride`, with the planes in
/// the order R, G, B. So BGR has its `first` at byte 2 and a `plane_stride` of -1.
struct Samples {
  const std::uint8_t* first = nullptr;
  std::int64_t plane_stride = 0;
  std::int64_t row_stride = 0;
  int pixel_stride = 1;
  int planes = 1;
};

/// From one pixel to the next.
int pixel_bytes(PixelFormat format);

Samples samples_of(const ImageView& image);

/// @throws std::invalid_argument if `buffer` is null, or too small or misaligned for the plan's output.
void check_output(const PlanData& plan, std::span<const std::byte> buffer, const char* name = "the output");

/// @throws std::invalid_argument if a count of threads is negative.
void check_threads(int threads);

/// @throws std::invalid_argument if the images' number, sizes or channels are not the plan's.
void check_images(const PlanData& plan, std::span<const StridedImage> images);

/// The same check for a caller's views, whose pointers and strides are checked too.
std::vector<StridedImage> checked_images(const PlanData& plan, std::span<const ImageView> images);

/// @throws std::invalid_argument if an image or `output` does not fit the plan, or an image is in device memory.
void check_host_arguments(const PlanData& plan, std::span<const ImageView> images, std::span<const std::byte> output);

}  // namespace tilefeed::detail
