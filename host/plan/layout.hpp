// From a geometry's grids to placements with strides, for a chosen layout.
#pragma once

#include <vector>

#include "plan/recipe_data.hpp"

namespace tilefeed::detail {

/// @throws std::invalid_argument if the patch, or a block of patches, does not divide the tile.
std::vector<std::int64_t> tile_shape(Size tile, const TileOrder& order);

std::int64_t tile_elements(Size tile, const TileOrder& order);

/// Appends the grids' canvases and fills, with the tiles one after another from the element `offset`.
void place_grids(std::vector<Placement>& placements, const Geometry& geometry, const TileOrder& order,
                 std::int64_t offset);

/// Appends `count` tiles of 0.0 from the element `offset`.
void place_zeros(std::vector<Placement>& placements, Size tile, std::int64_t count, const TileOrder& order,
                 std::int64_t offset);

}  // namespace tilefeed::detail
