// InternVL's tiling, which GOT-OCR2 and GraniteDocling share: the grid closest in shape, then a thumbnail.
#pragma once

#include <vector>

#include "plan/geometry.hpp"

namespace tilefeed::detail {

/// The most that `max_patches` may be. Planning an image walks every grid up to it.
inline constexpr int kMaxGridTiles = 1024;

/// The source stretched over `grid`, which is columns by rows.
Geometry stretched_over(Size source, Size grid, Size tile, Filter filter, Match match);

/// The same, and a thumbnail after it if the grid has more than one tile.
Geometry grid_and_thumbnail(Size source, Size grid, Size tile, Filter filter, Match match,
                            std::int64_t tokens_per_tile);

class ClosestGrid {
 public:
  /// Among the grids of `least` to `most` tiles, with no more than `longest_side` in a row or a column.
  ClosestGrid(Size tile, Filter filter, int least, int most, int longest_side);

  /// Columns by rows.
  [[nodiscard]] Size grid(Size source) const;
  /// Whether another grid of as many tiles as `grid` is just as close in shape.
  [[nodiscard]] bool has_rival(Size source, Size grid) const;
  /// The source stretched over `grid`.
  [[nodiscard]] Geometry tiles(Size source, Size grid, Match match) const;
  /// The closest grid, and a thumbnail after it if it has more than one tile.
  [[nodiscard]] Geometry geometry(Size source, Match match, std::int64_t tokens_per_tile) const;

 private:
  Size tile_;
  Filter filter_;
  std::vector<Size> grids_;  ///< By number of tiles, then by columns.
};

}  // namespace tilefeed::detail
