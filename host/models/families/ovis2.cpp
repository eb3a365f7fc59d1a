// Ovis2: a thumbnail, then the smallest grid that keeps most of the pixels; or with `crop_to_patches` off, one resize.
#include <algorithm>
#include <tuple>

#include "models/cover_grid.hpp"
#include "models/one_view.hpp"
#include "models/spec.hpp"
#include "plan/closest_grid.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

/// The share of the pixels that is left once each cell of `grid` is reduced to fit a square of `side`.
double share_kept(Size source, Size grid, int side) {
  const auto cell = [](int length, int cells, int index) {
    return length / cells + (index == cells - 1 ? length % cells : 0);
  };
  double kept = 0;
  for (int row = 0; row < grid.height; ++row) {
    for (int col = 0; col < grid.width; ++col) {
      const double width = cell(source.width, grid.width, col);
      const double height = cell(source.height, grid.height, row);
      const auto [shorter, longer] = std::minmax(width, height);
      kept += longer > side ? side * (shorter / longer * side) : longer * shorter;
    }
  }
  return kept / (static_cast<double>(source.width) * source.height);
}

Size covering_grid(Size source, int side, int most) {
  const Size best = std::ranges::min(grids_up_to(most), {}, [&](Size grid) {
    const double share = share_kept(source, grid, side);
    const double tiles = grid.width * grid.height;
    return share > 0.9 ? std::tuple{0, tiles, -share} : std::tuple{1, -share, tiles};
  });
  return {best.height, best.width};  // The class takes the rows that it found for columns.
}

std::function<Geometry(Size, Match)> read_tiling(const Config& config, std::int64_t tokens_per_tile) {
  const int most = config.integer("max_patches", 1, kMaxGridTiles);
  const Size tile = config.extent("size");
  const Filter filter = config.filter();
  std::optional<ClosestGrid> closest;
  if (!config.flag("use_covering_area_grid"))
    closest.emplace(tile, filter, config.integer("min_patches", 0), most, most);
  return [=](Size source, Match match) {
    const Size grid = closest ? closest->grid(source) : covering_grid(source, tile.height, most);
    Geometry result = grid_and_thumbnail(source, grid, tile, filter, match, tokens_per_tile);
    std::ranges::reverse(result.grids);
    return result;
  };
}

/// Keeps the centre of every tile.
Geometry with_tiles_cropped(const Geometry& uncropped, Size kept, Match match) {
  Geometry result = uncropped;
  result.canvases.clear();
  result.grids.clear();
  result.tile = kept;
  const auto [width, height] = uncropped.tile;
  for (const Grid& grid : uncropped.grids) {
    for (int index = 0; index < tiles_in(grid); ++index) {
      Canvas canvas = uncropped.canvases[grid.canvas];
      crop(canvas, {index % grid.cols * width, index / grid.cols * height, width, height});
      add_tile(result, centre_crop(canvas, kept, match));
    }
  }
  return result;
}

std::vector<SideOutput> ovis2_side_outputs(const PlanData& plan) {
  return {per_image("grids", plan, [](const ImageInfo& image) {
    return std::array{std::max(image.rows, 1), std::max(image.cols, 1)};
  })};
}

RecipeData read_ovis2(Config& config) {
  config.adopt("image_seq_length", "processor.image_seq_length");
  const int tokens = config.integer("image_seq_length");
  TensorRule rule;
  if (config.flag("crop_to_patches") && config.integer("max_patches", 0, kMaxGridTiles) > 1) {
    rule.geometry = read_tiling(config, tokens);
  } else {
    const ResizeStep step(config, BareSize::square);
    rule.geometry = [=](Size source, Match match) { return one_tile(step.of(source, match), tokens); };
    rule.batching.ragged = !step.is_fixed();
  }
  if (config.flag("do_center_crop")) {
    rule.geometry = [uncropped = rule.geometry, kept = config.extent("crop_size")](Size source, Match match) {
      return with_tiles_cropped(uncropped(source, match), kept, match);
    };
    rule.batching.ragged = false;
  }
  return {.tensors = {rule}, .side_outputs = ovis2_side_outputs, .patch_size = read_tower_patch(config)};
}

}  // namespace

std::vector<ModelSpec> ovis2_specs() {
  return {{.classes = {"Ovis2"},
           .model_types = {{"ovis2"}},
           .summary = "A thumbnail, then the smallest grid that keeps most pixels; or one resize",
           .defaults = {R"({"size": {"height": 384, "width": 384}, "resample": 3, "crop_to_patches": false,
                            "min_patches": 1, "max_patches": 12, "use_covering_area_grid": true,
                            "image_seq_length": 256})",
                        kClipStatistics},
           .read = read_ovis2,
           .stock = {.outputs = {{"pixel_values", Form::tiles}, {"grids", Form::numbers}}}}};
}

}  // namespace tilefeed::detail
