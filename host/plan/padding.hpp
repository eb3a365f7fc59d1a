// The shape of a batch's tensor, and the padding that each image adds to reach it.
#pragma once

#include "plan/tiles.hpp"

namespace tilefeed::detail {

using Shape = std::vector<std::int64_t>;

/// One image's part of a tensor.
struct Part {
  Size source;
  Geometry* geometry = nullptr;   ///< Shared by the images of one size.
  std::int64_t tiles_before = 0;  ///< Padding.
  std::int64_t tiles_after = 0;
  std::int64_t patches_per_tile = 0;  ///< What each tile is padded to; 0 if patches are not padded.

  [[nodiscard]] Size tile() const { return geometry->tile; }
  [[nodiscard]] int tiles() const { return static_cast<int>(count_tiles(*geometry)); }
};

/// The shape of the parts end to end, with no padding.
Shape packed_shape(std::span<const Part> parts, const TileOrder& order, const Batching& batching);

/// Gives the parts their padding, and returns the batch's shape.
/// @throws std::invalid_argument if the processor makes no tensor of these parts.
Shape pad(std::span<Part> parts, const Batching& batching, const TileOrder& order,
          std::span<const int> images_per_sample);

/// With its padding.
std::int64_t elements_of(const Part& part, const TileOrder& order);

}  // namespace tilefeed::detail
