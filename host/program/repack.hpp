// Copies host pixels of any layout to gray or RGB pixels with no gaps.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "program/workload.hpp"

namespace tilefeed::detail {

/// Repacks `count` pixels of a host image, from the pixel `first` in reading order. Writes exactly those at `to`.
void repack(const StridedImage& image, std::int64_t first, std::int64_t count, std::uint8_t* to);

/// Views that a host back end can read. It holds a repacked copy of each image that has work and needs one.
class HostViews {
 public:
  HostViews(const Workload& workload, std::span<const StridedImage> images);

  [[nodiscard]] std::span<const ImageView> views() const { return views_; }

 private:
  std::vector<ImageView> views_;
  std::vector<std::unique_ptr<std::uint8_t[]>> copies_;
};

}  // namespace tilefeed::detail
