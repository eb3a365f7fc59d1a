#include "models/pin_grid.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "models/one_view.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

Size read_thumbnail(const Config& config) {
  const SizeDict size = config.size("size", BareSize::shortest_edge);
  if (size.width != 0) return {size.width, size.height};
  if (size.shortest_edge == 0) config.reject("size", "it must give height and width, or shortest_edge");
  return {size.shortest_edge, size.shortest_edge};
}

}  // namespace

Size best_pinpoint(Size size, std::span<const Size> pinpoints) {
  return std::ranges::min(pinpoints, {}, [size](Size box) {
    const double scale =
        std::min(static_cast<double>(box.width) / size.width, static_cast<double>(box.height) / size.height);
    const auto kept = static_cast<std::int64_t>(size.width * scale) * static_cast<std::int64_t>(size.height * scale);
    return std::pair{-std::min(kept, std::int64_t{size.width} * size.height), std::int64_t{box.width} * box.height};
  });
}

Size fit_inside(Size size, Size box) {
  const double across = static_cast<double>(box.width) / size.width;
  const double down = static_cast<double>(box.height) / size.height;
  if (across < down) return {box.width, std::min(static_cast<int>(std::ceil(size.height * across)), box.height)};
  return {std::min(static_cast<int>(std::ceil(size.width * down)), box.width), box.height};
}

PinGrid::PinGrid(const Config& config)
    : resize_(config, BareSize::shortest_edge),
      thumbnail_(read_thumbnail(config)),
      piece_side_(config.is_set("crop_size") ? config.extent("crop_size").height : thumbnail_.height),
      pinpoints_(config.extents("image_grid_pinpoints")),
      filter_(config.filter()) {
  if (config.flag("do_center_crop")) crop_size_ = config.extent("crop_size");
}

Geometry PinGrid::tile_of(Canvas piece, Match match) const {
  resize_.apply(piece, match);
  return centre_crop(piece, crop_size_.value_or(piece.size), match);
}

Geometry PinGrid::thumbnail(Size source, Match match) const {
  return tile_of(resized_source(source, thumbnail_, filter_, match), match);
}

void PinGrid::append_tile(Geometry& geometry, const Canvas& piece, Match match) const {
  const Geometry added = tile_of(piece, match);
  if (added.tile != geometry.tile) {
    refuse("its thumbnail becomes {}x{} and one of its tiles {}x{}; size and crop_size must make them equal",
           geometry.tile.width, geometry.tile.height, added.tile.width, added.tile.height);
  }
  geometry.grids.push_back(added.grids.front());
  geometry.grids.back().canvas = static_cast<int>(geometry.canvases.size());
  geometry.canvases.push_back(added.canvases.front());
}

Geometry PinGrid::geometry(Size source, Match match) const {
  const Size box = pinpoint(source);
  const Size fitted = fit_inside(source, box);
  const int left = (box.width - fitted.width) / 2;
  const int top = (box.height - fitted.height) / 2;
  Geometry result = thumbnail(source, match);
  result.canvases.push_back(resized_source(source, fitted, filter_, match));
  result.resized = fitted;
  result.rows = ceil_div(box.height, piece_side_);
  result.cols = ceil_div(box.width, piece_side_);

  const Size piece{piece_side_, piece_side_};
  const bool is_whole = box.width % piece_side_ == 0 && box.height % piece_side_ == 0;
  if (is_whole && result.tile == piece && resize_.target(piece) == piece) {
    result.grids.push_back({.canvas = 1, .cols = result.cols, .rows = result.rows, .x = left, .y = top});
    return result;
  }
  if (std::int64_t{result.cols} * result.rows > kMaxSeparateTiles) {
    refuse("{} by {} tiles that are each resized are more than {}", result.cols, result.rows, kMaxSeparateTiles);
  }
  for (int y = 0; y < box.height; y += piece_side_) {
    for (int x = 0; x < box.width; x += piece_side_) {
      const Rect window{x - left, y - top, std::min(piece_side_, box.width - x), std::min(piece_side_, box.height - y)};
      append_tile(result, window_of(1, fitted, window), match);
    }
  }
  return result;
}

}  // namespace tilefeed::detail
