#include "plan/layout.hpp"

#include "plan/error.hpp"

namespace tilefeed::detail {
namespace {

Destination grid_destination(Size tile, int cols, const TileOrder& order) {
  const std::int64_t plane = std::int64_t{tile.width} * tile.height;
  const std::int64_t whole_tile = plane * order.channels;
  if (order.interleaved) {
    return {.channel_stride = 1,
            .x = {tile.width, 1, order.channels, 0, whole_tile},
            .y = {tile.height, 1, std::int64_t{tile.width} * order.channels, 0, whole_tile * cols}};
  }
  if (order.patch == 0) {
    return {.channel_stride = plane,
            .x = {tile.width, 1, 1, 0, whole_tile},
            .y = {tile.height, 1, tile.width, 0, whole_tile * cols}};
  }
  const int patch = order.patch;
  const std::int64_t patch_plane = std::int64_t{patch} * patch;
  const std::int64_t whole_patch = patch_plane * order.channels;
  return {.channel_stride = patch_plane,
          .x = {patch, tile.width / patch, 1, whole_patch, whole_tile},
          .y = {patch, tile.height / patch, patch, whole_patch * (tile.width / patch), whole_tile * cols}};
}

/// The parts of `outer` above, below, left and right of `inner`. Some may be empty.
std::array<Rect, 4> around(Size outer, Rect inner) {
  const int right = inner.x + inner.width;
  const int bottom = inner.y + inner.height;
  return {Rect{0, 0, outer.width, inner.y}, Rect{0, bottom, outer.width, outer.height - bottom},
          Rect{0, inner.y, inner.x, inner.height}, Rect{right, inner.y, outer.width - right, inner.height}};
}

}  // namespace

std::vector<std::int64_t> tile_shape(Size tile, const TileOrder& order) {
  if (order.interleaved) return {tile.height, tile.width, order.channels};
  if (order.patch == 0) return {order.channels, tile.height, tile.width};
  const std::int64_t patch = order.patch;
  if (tile.width % patch != 0 || tile.height % patch != 0) {
    refuse("the patch size {} does not divide the tile of {}x{}", patch, tile.width, tile.height);
  }
  return {(tile.height / patch) * (tile.width / patch), order.channels * patch * patch};
}

std::vector<Placement> place(const Geometry& geometry, const TileOrder& order) {
  const Size tile = geometry.tile;
  std::vector<Placement> placements;
  std::int64_t offset = 0;
  for (const Frame& frame : geometry.frames) {
    Destination destination = grid_destination(tile, frame.cols, order);
    destination.offset = offset;
    offset += destination.y.outer_stride * frame.rows;

    const Size size = geometry.canvases[frame.canvas].size;
    const Rect covered{frame.x, frame.y, size.width, size.height};
    placements.push_back({.canvas = frame.canvas, .rect = covered, .destination = destination});
    for (const Rect& rect : around({tile.width * frame.cols, tile.height * frame.rows}, covered)) {
      if (rect.width > 0 && rect.height > 0) placements.push_back({frame.fill, frame.colour, rect, destination});
    }
  }
  return placements;
}

}  // namespace tilefeed::detail
