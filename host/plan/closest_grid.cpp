#include "plan/closest_grid.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace tilefeed::detail {

ClosestGrid::ClosestGrid(Size tile, Filter filter, int least, int most, int longest_side)
    : tile_(tile), filter_(filter) {
  for (int cols = 1; cols <= longest_side; ++cols) {
    for (int rows = 1; rows <= longest_side && cols * rows <= most; ++rows) {
      if (cols * rows >= least) grids_.push_back({cols, rows});
    }
  }
  std::ranges::stable_sort(grids_, {}, [](Size grid) { return grid.width * grid.height; });
}

Size ClosestGrid::grid(Size source) const {
  const double aspect = static_cast<double>(source.width) / source.height;
  const double area = static_cast<double>(source.width) * source.height;
  Size best{1, 1};
  double best_distance = std::numeric_limits<double>::infinity();
  for (const Size grid : grids_) {
    const double distance = std::abs(aspect - static_cast<double>(grid.width) / grid.height);
    const bool fills_half = area > 0.5 * tile_.height * tile_.width * grid.width * grid.height;
    if (distance < best_distance || (distance == best_distance && fills_half)) {
      best = grid;
      best_distance = distance;
    }
  }
  return best;
}

Geometry ClosestGrid::tiles(Size source, Size grid, Match match) const {
  const auto [cols, rows] = grid;
  if (tile_.width > kMaxSide / cols || tile_.height > kMaxSide / rows) {
    refuse("{} by {} tiles of {}x{} have a side longer than {}", cols, rows, tile_.width, tile_.height, kMaxSide);
  }
  const Size resized{cols * tile_.width, rows * tile_.height};
  return {.canvases = {resized_source(source, resized, filter_, match)},
          .grids = {{.cols = cols, .rows = rows}},
          .tile = tile_,
          .resized = resized};
}

Geometry ClosestGrid::geometry(Size source, Match match, std::int64_t tokens_per_tile) const {
  const auto [cols, rows] = grid(source);
  Geometry result = tiles(source, {cols, rows}, match);
  result.tokens = tokens_per_tile;
  if (cols * rows > 1) {
    result.canvases.push_back(resized_source(source, tile_, filter_, match));
    result.grids.push_back({.canvas = 1});
    result.rows = rows;
    result.cols = cols;
    result.tokens *= cols * rows + 1;
  }
  return result;
}

}  // namespace tilefeed::detail
