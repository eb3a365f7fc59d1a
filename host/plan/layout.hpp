// From a family's frames to placements with strides, for a chosen layout.
#pragma once

#include <vector>

#include "plan/family.hpp"

namespace tilefeed::detail {

/// How the elements of one tile are ordered.
struct TileOrder {
  int channels = 3;
  int patch = 0;             ///< 0 for no patches.
  bool interleaved = false;  ///< HWC instead of CHW. Not with patches.
};

/// @throws std::invalid_argument if the patch does not divide the tile.
std::vector<std::int64_t> tile_shape(Size tile, const TileOrder& order);

/// The frames' canvases and fills, with the tiles one after another from element 0.
std::vector<Placement> place(const Geometry& geometry, const TileOrder& order);

/// `make_plan`, for any order.
Plan plan_batch(const Recipe& recipe, std::span<const Size> sizes, const TileOrder& order, DType dtype);

}  // namespace tilefeed::detail
