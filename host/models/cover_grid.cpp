#include "models/cover_grid.hpp"

#include <algorithm>
#include <tuple>

#include "base/error.hpp"

namespace tilefeed::detail {
namespace {

template <class Real>
double scale_to_fit(Size source, Size grid, std::int64_t tile) {
  return std::min(static_cast<Real>(grid.width * tile) / static_cast<Real>(source.width),
                  static_cast<Real>(grid.height * tile) / static_cast<Real>(source.height));
}

Size fitted(Size source, Size box) {
  const double across = static_cast<double>(box.width) / source.width;
  const double down = static_cast<double>(box.height) / source.height;
  if (across < down) return {box.width, std::clamp(static_cast<int>(source.height * across), 1, box.height)};
  return {std::clamp(static_cast<int>(source.width * down), 1, box.width), box.height};
}

}  // namespace

std::vector<Size> grids_up_to(int most) {
  std::vector<Size> grids;
  for (int rows = 1; rows <= most; ++rows) {
    for (int cols = 1; cols * rows <= most; ++cols) grids.push_back({cols, rows});
  }
  return grids;
}

Size CoverGrid::grid(Size source) const {
  return std::ranges::min(grids_up_to(most_tiles), {}, [&](Size grid) {
    const double scale = (in_float32 ? scale_to_fit<float> : scale_to_fit<double>)(source, grid, tile);
    const bool reduces = scale < 1;
    return std::tuple{reduces, reduces || enlarges_most ? -scale : scale, grid.width * grid.height};
  });
}

Geometry CoverGrid::letterboxed(Size source, Size grid, Filter filter, Match match) const {
  const auto [cols, rows] = grid;
  if (tile > kMaxSide / std::max(cols, rows)) {
    refuse("{} by {} tiles of {}x{} have a side longer than {}", cols, rows, tile, tile, kMaxSide);
  }
  Size box{cols * tile, rows * tile};
  if (!enlarges_most) box = {std::clamp(source.width, tile, box.width), std::clamp(source.height, tile, box.height)};
  const Size resized = fitted(source, box);
  return {.canvases = {resized_source(source, resized, filter, match)},
          .grids = {{.cols = cols, .rows = rows}},
          .tile = {tile, tile},
          .resized = resized,
          .rows = rows,
          .cols = cols};
}

}  // namespace tilefeed::detail
