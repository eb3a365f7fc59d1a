// From a geometry's grids to placements with strides, for a chosen layout.
#pragma once

#include <vector>

#include "plan/recipe_data.hpp"

namespace tilefeed::detail {

/// @throws std::invalid_argument if the patch, or a block of patches, does not divide the tile.
std::vector<std::int64_t> tile_shape(Size tile, const TileOrder& order);

std::int64_t tile_elements(Size tile, const TileOrder& order);

/// Of all its tiles together.
std::int64_t geometry_elements(const Geometry& geometry, const TileOrder& order);

/// The size of the tiles that a placement of `work` writes to.
Size tile_shown(const PlanData& plan, const Work& work, const Destination& to);

/// Appends the grids' canvases and fills, with the tiles one after another from the element `offset`. If `slot` is not
/// 0, the tiles start that many elements apart, and the gaps are left to the caller.
void place_grids(std::vector<Placement>& placements, const Geometry& geometry, const TileOrder& order,
                 std::int64_t offset, std::int64_t slot = 0);

/// Appends `count` tiles of 0.0 from the element `offset`.
void place_zeros(std::vector<Placement>& placements, Size tile, std::int64_t count, const TileOrder& order,
                 std::int64_t offset);

}  // namespace tilefeed::detail
