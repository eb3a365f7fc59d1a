#include "plan/layout.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kPositionElements = 2;

Destination grid_destination(Size tile, int cols, const TileOrder& order) {
  // A tile without patches is one patch.
  const Size patch = order.patch == 0 ? tile : Size{order.patch, order.patch};
  const std::int64_t plane = std::int64_t{patch.width} * patch.height;
  const std::int64_t pixel = order.interleaved ? order.channels * (order.copies_first ? 1 : order.copies) : 1;
  const std::int64_t copy = order.interleaved ? 1 : plane;
  Destination to{.channel_stride = copy * order.copies,
                 .copy_stride = order.copies > 1 ? copy : 0,
                 .copies = order.copies,
                 .x = {.inner = patch.width, .inner_stride = pixel},
                 .y = {.inner = patch.height, .inner_stride = pixel * patch.width}};

  if (order.copies_first && order.copies > 1) {
    to.channel_stride = order.interleaved ? 1 : plane;
    to.copy_stride = plane * order.channels;
  }
  if (order.reversed) {
    to.offset = to.channel_stride * (order.channels - 1);
    to.channel_stride = -to.channel_stride;
  }

  if (order.numbered) to.offset += kPositionElements;

  // Patches lie in blocks, and blocks in a grid. A block is a tile, unless the order merges patches.
  const Size block = order.merge > 1 ? Size{patch.width * order.merge, patch.height * order.merge} : tile;
  if (order.patch != 0) {
    to.x.middle = block.width / patch.width;
    to.y.middle = block.height / patch.height;
    to.x.middle_stride = tile_elements(patch, order);
    to.y.middle_stride = to.x.middle_stride * to.x.middle;
  }
  to.x.outer_stride = tile_elements(block, order);
  to.y.outer_stride = to.x.outer_stride * cols * (tile.width / block.width);
  return to;
}

/// The patches of each tile go row by row along a strip that is `width` wide.
Destination strip_destination(Size tile, int cols, int patch, std::int64_t width) {
  const std::int64_t along = std::int64_t{tile.width} * (tile.height / patch);
  return {.channel_stride = width * patch,
          .x = {.inner = tile.width, .inner_stride = 1, .outer_stride = along},
          .y = {.inner = patch,
                .middle = tile.height / patch,
                .inner_stride = width,
                .middle_stride = tile.width,
                .outer_stride = along * cols}};
}

/// Appends the positions that start the patch rows of an area of `size`, which `pixels` writes to.
void place_positions(std::vector<Placement>& placements, Content content, Size size, const Destination& pixels,
                     const TileOrder& order) {
  if (!order.numbered) return;
  const Size patches{size.width / order.patch, size.height / order.patch};
  const std::int64_t row = tile_elements({order.patch, order.patch}, order);
  placements.push_back({.content = content,
                        .rect = {0, 0, patches.width, patches.height},
                        .destination = {.offset = pixels.offset - kPositionElements,
                                        .channel_stride = 1,
                                        .x = {.inner_stride = row},
                                        .y = {.inner_stride = row * patches.width}}});
}

/// Appends `fill` for each part of `outer` that is above, below, left or right of `inner`.
void place_around(std::vector<Placement>& placements, Placement fill, Rect outer, Rect inner) {
  const int right = inner.x + inner.width;
  const int bottom = inner.y + inner.height;
  for (const Rect& rect : {Rect{outer.x, outer.y, outer.width, inner.y - outer.y},
                           Rect{outer.x, bottom, outer.width, outer.y + outer.height - bottom},
                           Rect{outer.x, inner.y, inner.x - outer.x, inner.height},
                           Rect{right, inner.y, outer.x + outer.width - right, inner.height}}) {
    fill.rect = rect;
    if (rect.width > 0 && rect.height > 0) placements.push_back(fill);
  }
}

}  // namespace

std::vector<std::int64_t> tile_shape(Size tile, const TileOrder& order) {
  if (order.patch == 0 && order.interleaved) return {tile.height, tile.width, order.channels};
  if (order.patch == 0) return {order.channels, tile.height, tile.width};
  const std::int64_t patch = order.patch;
  const std::int64_t block = patch * order.merge;
  if (tile.width % block != 0 || tile.height % block != 0) {
    refuse("the {}patch size {} does not divide the tile of {}x{}", order.merge > 1 ? "merged " : "", block, tile.width,
           tile.height);
  }
  return {(tile.height / patch) * (tile.width / patch), tile_elements({order.patch, order.patch}, order)};
}

std::int64_t tile_elements(Size tile, const TileOrder& order) {
  const std::int64_t positions = order.numbered ? kPositionElements * squares_in(tile, order.patch) : 0;
  return std::int64_t{tile.width} * tile.height * order.channels * order.copies + positions;
}

std::int64_t geometry_elements(const Geometry& geometry, const TileOrder& order) {
  std::int64_t elements = 0;
  for (const Grid& grid : geometry.grids) elements += tiles_in(grid) * tile_elements(tile_of(geometry, grid), order);
  return elements;
}

Size tile_shown(const PlanData& plan, const Work& work, const Destination& to) {
  if (!plan.recipe.data().tensors.front().batching.mixed) return plan.tensors[work.buffer].parts[work.source].tile;
  return {to.x.inner * to.x.middle, to.y.inner * to.y.middle};
}

void place_grids(std::vector<Placement>& placements, const Geometry& geometry, const TileOrder& order,
                 std::int64_t offset, std::int64_t slot) {
  const std::int64_t strip_rows = std::int64_t{order.channels} * order.patch;
  const std::int64_t strip_width = order.strip ? geometry_elements(geometry, order) / strip_rows : 0;
  for (const Grid& grid : geometry.grids) {
    const Size tile = tile_of(geometry, grid);
    if (tile_elements(tile, order) == 0) continue;
    Destination destination = order.strip ? strip_destination(tile, grid.cols, order.patch, strip_width)
                                          : grid_destination(tile, grid.cols, order);
    std::int64_t step = tile_elements(tile, order);
    if (order.strip) step /= strip_rows;
    if (slot != 0) step = slot;
    if (slot != 0 && tiles_in(grid) > 1) {
      destination.x.outer_stride = slot;
      destination.y.outer_stride = slot * grid.cols;
    }
    destination.offset += offset;
    offset += step * tiles_in(grid);

    const Size size = size_shown(geometry, grid);
    const Rect covered{grid.x, grid.y, size.width, size.height};
    if (grid.canvas != kNoCanvas)
      placements.push_back({.canvas = grid.canvas, .rect = covered, .destination = destination});
    const Rect all{0, 0, tile.width * grid.cols, tile.height * grid.rows};
    const Rect unpadded = grid.unpadded.value_or(all);
    place_around(placements, {Content::colour, 0, grid.colour, {}, destination}, unpadded, covered);
    place_around(placements, {Content::zero, 0, {}, {}, destination}, all, unpadded);
    place_positions(placements, Content::position, tile, destination, order);
  }
}

void place_zeros(std::vector<Placement>& placements, Size tile, std::int64_t count, const TileOrder& order,
                 std::int64_t offset) {
  const std::int64_t most = std::max(kMaxSide / tile.height, 1);  // No placement is taller than an image can be.
  for (std::int64_t done = 0; done < count; done += most) {
    Destination destination = grid_destination(tile, 1, order);
    destination.offset += offset + done * tile_elements(tile, order);
    const int height = static_cast<int>(std::min(most, count - done)) * tile.height;
    placements.push_back({.content = Content::zero, .rect = {0, 0, tile.width, height}, .destination = destination});
    place_positions(placements, Content::no_position, {tile.width, height}, destination, order);
  }
}

}  // namespace tilefeed::detail
