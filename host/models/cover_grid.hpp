// The tiling of Mllama, Llama4 and Cohere2Vision: the grid that an image fits with the least change of scale.
#pragma once

#include <vector>

#include "plan/geometry.hpp"

namespace tilefeed::detail {

/// Every grid of at most `most` tiles, as columns by rows, in the order of the rows and then of the columns.
std::vector<Size> grids_up_to(int most);

struct CoverGrid {
  int tile = 0;
  int most_tiles = 0;          ///< At most kMaxGridTiles.
  bool in_float32 = false;     ///< The scales are compared as torch computes them.
  bool enlarges_most = false;  ///< Of the grids that hold the image, the one that enlarges it most is taken.

  /// The grid that needs the least enlargement, or else the least reduction. A tie goes to the fewest tiles.
  [[nodiscard]] Size grid(Size source) const;
  /// The source in its own shape at the top left of `grid`, on black. Unless `enlarges_most` is set, no side is
  /// enlarged beyond one tile.
  [[nodiscard]] Geometry letterboxed(Size source, Size grid, Filter filter, Match match) const;
};

}  // namespace tilefeed::detail
