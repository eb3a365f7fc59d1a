#include "plan/closest_grid.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

double distance_in_shape(Size source, Size grid) {
  return std::abs(static_cast<double>(source.width) / source.height - static_cast<double>(grid.width) / grid.height);
}

}  // namespace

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
  const double area = static_cast<double>(source.width) * source.height;
  Size best{1, 1};
  double best_distance = std::numeric_limits<double>::infinity();
  for (const Size grid : grids_) {
    const double distance = distance_in_shape(source, grid);
    const bool fills_half = area > 0.5 * tile_.height * tile_.width * grid.width * grid.height;
    if (distance < best_distance || (distance == best_distance && fills_half)) {
      best = grid;
      best_distance = distance;
    }
  }
  return best;
}

bool ClosestGrid::has_rival(Size source, Size grid) const {
  return std::ranges::any_of(grids_, [&](Size other) {
    return other != grid && other.width * other.height == grid.width * grid.height &&
           distance_in_shape(source, other) == distance_in_shape(source, grid);
  });
}

Geometry ClosestGrid::tiles(Size source, Size grid, Match match) const {
  return stretched_over(source, grid, tile_, filter_, match);
}

Geometry ClosestGrid::geometry(Size source, Match match, std::int64_t tokens_per_tile) const {
  return grid_and_thumbnail(source, grid(source), tile_, filter_, match, tokens_per_tile);
}

Geometry stretched_over(Size source, Size grid, Size tile, Filter filter, Match match) {
  const auto [cols, rows] = grid;
  if (tile.width > kMaxSide / cols || tile.height > kMaxSide / rows) {
    refuse("{} by {} tiles of {}x{} have a side longer than {}", cols, rows, tile.width, tile.height, kMaxSide);
  }
  const Size resized{cols * tile.width, rows * tile.height};
  return {.canvases = {resized_source(source, resized, filter, match)},
          .grids = {{.cols = cols, .rows = rows}},
          .tile = tile,
          .resized = resized};
}

Geometry grid_and_thumbnail(Size source, Size grid, Size tile, Filter filter, Match match,
                            std::int64_t tokens_per_tile) {
  const auto [cols, rows] = grid;
  Geometry result = stretched_over(source, grid, tile, filter, match);
  result.tokens = tokens_per_tile;
  if (cols * rows > 1) {
    add_tile(result, resized_source(source, tile, filter, match));
    result.rows = rows;
    result.cols = cols;
    result.tokens *= cols * rows + 1;
  }
  return result;
}

}  // namespace tilefeed::detail
