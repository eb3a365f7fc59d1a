// Decides which bytes of a host image cross the bus, and how they lie on the device.
#pragma once

#include <vector>

#include "plan/program.hpp"
#include "plan/strided.hpp"

namespace tilefeed::detail {

/// Rows that lie one after another on the device: all the channels of an image, or one of its planes.
struct Transfer {
  StridedImage rows;
  std::size_t offset_bytes = 0;  ///< From the start of the image on the device.
};

/// The device has room for the whole image, but gets only the rows on which the output depends. The kernels may read
/// the others, and then weigh them by zero or discard the result.
struct ImageUpload {
  std::vector<Transfer> transfers;
  PixelFormat format = PixelFormat::rgb;  ///< On the device, where rows have no gaps.
  std::size_t device_bytes = 0;
  bool in_place = false;  ///< The GPU copies the rows as they are. Otherwise they are repacked into pinned memory.
};

/// `pinned` says whether the GPU can read the image's memory.
ImageUpload plan_upload(const StridedImage& image, const ImageProgram& program, bool pinned);

}  // namespace tilefeed::detail
