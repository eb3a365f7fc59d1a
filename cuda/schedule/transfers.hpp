// Decides which bytes of a host image cross the bus, and how they lie on the device.
#pragma once

#include <vector>

#include "program/workload.hpp"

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
  ImageView on_device;  ///< Its rows have no gaps. It has no address yet.
  std::size_t device_bytes = 0;
  bool in_place = false;  ///< The GPU copies the rows as they are. Otherwise they are repacked into pinned memory.
};

/// `work` is all that reads the image. `pinned` says whether the GPU can read the image's memory.
ImageUpload plan_upload(const StridedImage& image, std::span<const Work> work, bool pinned);

}  // namespace tilefeed::detail
