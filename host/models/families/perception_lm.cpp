// PerceptionLM: a thumbnail, then the grid that shows the image largest, or else the one closest in shape.
#include <algorithm>
#include <cmath>
#include <map>

#include "models/spec.hpp"
#include "plan/closest_grid.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

double aspect_of(Size size) { return static_cast<double>(size.width) / size.height; }

/// The class's order, which breaks ties: from the most tiles down, with all grids of a shape following its largest.
std::vector<Size> ordered_grids(int most) {
  std::vector<Size> grids;
  std::map<double, std::size_t> rank;
  for (int tiles = most; tiles > 0; --tiles) {
    for (int cols = 1; cols <= tiles; ++cols) {
      if (tiles % cols == 0) rank.try_emplace(aspect_of(grids.emplace_back(Size{cols, tiles / cols})), rank.size());
    }
  }
  std::ranges::stable_sort(grids, {}, [&](Size grid) { return rank[aspect_of(grid)]; });
  return grids;
}

/// The last of the grids that hold the image with the longest short side, if any holds it.
std::optional<Size> roomiest_grid(Size source, std::span<const Size> grids, double tile) {
  const double aspect = aspect_of(source);
  std::optional<Size> best;
  double best_side = 0;
  for (const Size grid : grids) {
    if (grid.width * tile < source.width || grid.height * tile < source.height) continue;
    const double scale = std::min(grid.width * tile / source.width, grid.height * tile / source.height);
    double side = scale * source.height;
    if (aspect > 1) side = std::floor(scale * source.width / aspect);
    if (aspect < 1) side = std::floor(side * aspect);
    if (side < best_side) continue;
    best = grid;
    best_side = side;
  }
  return best;
}

/// A grid that is more elongated than the image is never taken.
Size closest_grid(Size source, std::span<const Size> grids) {
  const double aspect = aspect_of(source);
  return std::ranges::min(grids, {}, [aspect](Size grid) {
    const double own = aspect_of(grid);
    return aspect >= 1 ? std::pair{own > aspect, std::abs(own - aspect)}
                       : std::pair{own <= aspect, std::abs(1 / own - 1 / aspect)};
  });
}

RecipeData read_perception_lm(Config& config) {
  config.adopt("patch_size", "processor.patch_size");
  config.adopt("pooling_ratio", "processor.pooling_ratio");
  const int patch = read_tower_patch(config);
  const int pooling = config.integer("pooling_ratio", 1, kMaxMerge);
  const int block = std::min(patch, kMaxPatch) * pooling;
  const bool resizes = config.flag("do_resize");
  const bool splits = resizes && config.is_set("vision_input_type") && config.text("vision_input_type") == "thumb+tile";
  const int side = config.integer("tile_size");
  // A call's limit only says whether there is a grid. The limit on the grid is the object's own.
  int most = config.integer("max_num_tiles", 0, kMaxGridTiles);
  if (most > 1 && config.is_set("own_max_num_tiles")) most = config.integer("own_max_num_tiles", 1, kMaxGridTiles);
  const auto geometry = [=, grids = ordered_grids(std::max(most, 1)), filter = config.filter()](Size source,
                                                                                                Match match) {
    const Size tile = resizes ? Size{side, side} : source;
    const Canvas thumbnail = resized_source(source, tile, filter, match);
    if (!splits) return one_tile(thumbnail, squares_in(tile, block));
    const Size grid = roomiest_grid(source, grids, side).value_or(closest_grid(source, grids));
    Geometry result = stretched_over(source, grid, tile, filter, match);
    add_tile(result, thumbnail);
    std::ranges::reverse(result.grids);
    result.rows = grid.height;
    result.cols = grid.width;
    result.tokens = squares_in(tile, block) * count_tiles(result);
    return result;
  };
  const auto stack_images = [=](std::vector<std::int64_t>& shape, const PlanData& plan) {
    if (!plan.padded) return;
    const std::vector<Size>& sources = plan.workload.sources;
    const auto tiles_of = [&](std::size_t image) { return count_tiles(geometry(sources[image], Match::torchvision)); };
    shape.front() = tiles_of(0);
    for (std::size_t i = 1; i < sources.size(); ++i) {
      if (tiles_of(i) == shape.front()) continue;
      refuse("images 0 and {} give {} and {} tiles, which this model's processor does not pad", i, shape.front(),
             tiles_of(i));
    }
    shape.insert(shape.begin(), std::ssize(sources));
  };
  return {.tensors = {{.geometry = geometry, .batching = {.ragged = !resizes}, .reshape = stack_images}},
          .patch_size = patch};
}

}  // namespace

std::vector<ModelSpec> perception_lm_specs() {
  return {{.classes = {"PerceptionLM"},
           .model_types = {{"perception_lm"}},
           .summary = "A thumbnail, then the grid that shows the image largest",
           .defaults = {R"({"resample": 3, "vision_input_type": "thumb+tile", "tile_size": 448, "max_num_tiles": 36,
                            "pooling_ratio": 2})",
                        kHalfStatistics},
           .read = read_perception_lm,
           .only_torchvision = true,
           .stock = {.outputs = {{"pixel_values", Form::tiles_by_image}}, .twofold_settings = {"max_num_tiles"}}}};
}

}  // namespace tilefeed::detail
