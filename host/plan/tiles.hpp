// The tiles of a geometry one by one, and the side outputs that describe each of them.
#pragma once

#include "plan/recipe_data.hpp"

namespace tilefeed::detail {

/// The canvas of a grid whose tile has no pixels. Padding can still give that tile a size.
inline constexpr int kNoCanvas = -1;

/// The most tiles of one image that may each need a canvas of their own, to be resized or cropped separately.
inline constexpr std::int64_t kMaxSeparateTiles = 4096;

inline Size size_shown(const Geometry& geometry, const Grid& grid) {
  return grid.canvas == kNoCanvas ? Size{} : geometry.canvases[grid.canvas].size;
}

inline Size tile_of(const Geometry& geometry, const Grid& grid) { return grid.tile.value_or(geometry.tile); }

inline std::int64_t tiles_in(const Grid& grid) { return std::int64_t{grid.rows} * grid.cols; }

std::int64_t count_tiles(const Geometry& geometry);

/// Appends one tile that is all of `canvas`.
void add_tile(Geometry& geometry, const Canvas& canvas);

/// Appends the one tile of `other`, which has one canvas.
void add_tile(Geometry& geometry, const Geometry& other);

std::vector<Size> tile_sizes(const Geometry& geometry);

/// Of every tile in the plan's first tensor, before any padding.
std::vector<Size> tile_sizes(const PlanData& plan);

/// [images]: how many tiles each image has.
SideOutput tiles_per_image(std::string name, const PlanData& plan);

/// A `TensorRule::reshape` that turns a padded batch of one tile for each image into [samples, images, ...].
/// It refuses samples of different lengths, in a message that calls them `samples` and their images `images`.
decltype(TensorRule::reshape) stack_samples(const char* samples, const char* images);

/// [tiles, 2]: each tile's height and width, in units of `unit` pixels.
SideOutput per_tile(std::string name, const PlanData& plan, int unit, SideType type = SideType::i64);

/// [`slots`..., height, width], which is 1 where a tile shows its canvas. Each grid must be one tile.
SideOutput mask_of_canvases(std::string name, const PlanData& plan, std::vector<std::int64_t> slots,
                            SideType type = SideType::i64);

}  // namespace tilefeed::detail
