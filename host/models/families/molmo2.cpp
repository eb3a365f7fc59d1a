// Molmo 2: the whole image as one crop, then overlapping crops of a larger resize, and the patches that each token
// pools.
#include <fmt/format.h>

#include <algorithm>

#include "models/float_steps.hpp"
#include "models/spec.hpp"
#include "plan/closest_grid.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

/// All lengths but `patch` count patches.
struct Crops {
  int patch = 0;
  int side = 0;
  int before = 0;  ///< The margins of a crop, where its neighbours' patches are used instead.
  int after = 0;
  int most = 0;
  Size pool;

  [[nodiscard]] int window() const { return side - before - after; }
  [[nodiscard]] int length_of(int crops) const { return crops * window() + before + after; }

  /// Columns by rows. It is the grid that needs the least enlargement, or else the least reduction, judged in `float`.
  [[nodiscard]] Size grid(Size source) const {
    const auto scale_along = [&](int crops, int length) {
      return static_cast<float>(crops * window() * patch) / static_cast<float>(length - (before + after) * patch);
    };
    Size best{1, 1};
    float best_scale = std::min(scale_along(1, source.width), scale_along(1, source.height));
    for (int count = 2; count <= most; ++count) {
      for (int rows = 1; rows <= count; ++rows) {
        if (count % rows != 0) continue;
        const float scale = std::min(scale_along(count / rows, source.width), scale_along(rows, source.height));
        const bool is_better = best_scale < 1 ? scale > best_scale : scale >= 1 && scale < best_scale;
        if (!is_better) continue;
        best = {count / rows, rows};
        best_scale = scale;
      }
    }
    return best;
  }

  /// The tokens across and down a grid of crops.
  [[nodiscard]] Size pooled(Size grid) const {
    return {ceil_div(length_of(grid.width), pool.width), ceil_div(length_of(grid.height), pool.height)};
  }

  /// Appends, for each token of a grid, the indices of its patches, which count from `first`. Padding is -1.
  void append_pooling(Size grid, int first, std::vector<std::int64_t>& indices) const {
    const Size tokens = pooled(grid);
    const Size all{length_of(grid.width), length_of(grid.height)};
    const auto index_of = [&](int x, int y) {
      if (x < 0 || y < 0 || x >= all.width || y >= all.height) return std::int64_t{-1};
      const int column = std::min(std::max(x - before, 0) / window(), grid.width - 1);
      const std::int64_t row = std::min(std::max(y - before, 0) / window(), grid.height - 1);
      return first + ((row * grid.width + column) * side + y - row * window()) * side + x - column * window();
    };
    const int left = (tokens.width * pool.width - all.width) / 2;
    const int top = (tokens.height * pool.height - all.height) / 2;
    for (int y = -top; y < all.height; y += pool.height) {
      for (int x = -left; x < all.width; x += pool.width) {
        for (int i = 0; i < pool.width * pool.height; ++i)
          indices.push_back(index_of(x + i % pool.width, y + i / pool.width));
      }
    }
  }
};

Geometry molmo2_geometry(const Crops& crops, const TorchStep& step, Size source, Match /*match*/) {
  const Size grid = crops.grid(source);
  const int side = crops.side * crops.patch;
  const int stride = crops.window() * crops.patch;
  const Canvas large =
      step.of(source, {crops.length_of(grid.width) * crops.patch, crops.length_of(grid.height) * crops.patch});
  Geometry geometry = one_tile(step.of(source, {side, side}));
  // Each crop resizes its own part, which costs less than storing the large image as floats.
  for (int i = 0; i < grid.width * grid.height; ++i) {
    Canvas part = large;
    crop(part, {i % grid.width * stride, i / grid.width * stride, side, side});
    add_tile(geometry, part);
  }
  geometry.resized = large.size;
  geometry.rows = grid.height;
  geometry.cols = grid.width;
  geometry.tokens = squares_in(crops.pooled({1, 1}), 1) + squares_in(crops.pooled(grid), 1);
  return geometry;
}

std::vector<SideOutput> molmo2_side_outputs(const Crops& crops, const PlanData& plan) {
  SideOutput pooling{.name = "image_token_pooling", .shape = {}, .values = {}, .type = SideType::i32};
  for (const ImageInfo& image : plan.images) {
    crops.append_pooling({1, 1}, 0, pooling.values);
    crops.append_pooling({image.cols, image.rows}, crops.side * crops.side, pooling.values);
  }
  const int each = crops.pool.width * crops.pool.height;
  pooling.shape = {std::ssize(pooling.values) / each, each};
  const auto grids = [&](const ImageInfo& image) {
    const Size small = crops.pooled({1, 1});
    const Size large = crops.pooled({image.cols, image.rows});
    return std::array{small.height, small.width, large.height, large.width};
  };
  return {pooling, per_image("image_grids", plan, grids), tiles_per_image("image_num_crops", plan)};
}

RecipeData read_molmo2(Config& config) {
  const Size size = config.extent("size");
  const int patch = config.integer("patch_size", 1, kMaxPatch);
  if (size.width != size.height || size.width % patch != 0 || size.width > kMaxPatch) {
    config.reject("size", fmt::format("it must be a square of whole patches, of {} at most", kMaxPatch));
  }
  for (const char* key : {"overlap_margins", "pooling_size"}) {
    if (config.length(key) != 2) config.reject(key, "it must be a list of two");
  }
  const Crops crops{patch,
                    size.width / patch,
                    config.integer("overlap_margins.0", 0),
                    config.integer("overlap_margins.1", 0),
                    config.integer("max_crops", 1, kMaxGridTiles),
                    {config.integer("pooling_size.1", 1, kMaxMerge), config.integer("pooling_size.0", 1, kMaxMerge)}};
  if (crops.window() < 1) config.reject("overlap_margins", "they must leave a patch of each crop");
  const TorchStep step(config, TorchResize{.filter = config.filter(), .antialias = false}, Floats{});
  return {.tensors = {{.geometry = std::bind_front(molmo2_geometry, crops, step),
                       .order = {.patch = patch, .interleaved = true}}},
          .side_outputs = std::bind_front(molmo2_side_outputs, crops),
          .patch_size = patch};
}

}  // namespace

std::vector<ModelSpec> molmo2_specs() {
  return {{.classes = {"Molmo2"},
           .model_types = {{"molmo2"}, {"molmo3"}},
           .summary = "A thumbnail, then overlapping crops, resized as floats without antialiasing",
           .defaults = {R"({"size": {"height": 378, "width": 378}, "resample": 2, "max_crops": 8, "patch_size": 14,
                            "overlap_margins": [4, 4], "pooling_size": [2, 2]})",
                        kHalfStatistics},
           .read = read_molmo2,
           .only_torchvision = true,
           .stock = {.outputs = {{"pixel_values"}, {"image_token_pooling"}, {"image_grids"}, {"image_num_crops"}}}}};
}

}  // namespace tilefeed::detail
