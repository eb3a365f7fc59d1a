// DeepSeek-OCR 2: the whole image centred on a square, and in a second tensor, smaller tiles of a large image.
#include <algorithm>
#include <cmath>

#include "models/spec.hpp"
#include "plan/closest_grid.hpp"

namespace tilefeed::detail {
namespace {

struct LocalTiles {
  int side = 0;
  std::optional<ClosestGrid> grids;  ///< Nothing if no image is cut up.

  /// Columns by rows, or 0 by 0 for an image that fits in one tile.
  [[nodiscard]] Size grid(Size source) const {
    return grids && std::max(source.width, source.height) > side ? grids->grid(source) : Size{};
  }
};

/// The tokens for a square of `side` pixels, with the Processor's divisions in their order.
std::int64_t read_tokens(const Config& config, int side) {
  const auto across = static_cast<std::int64_t>(
      std::ceil(static_cast<double>(side) / config.integer("patch_size") / config.integer("downsample_ratio")));
  return across * across;
}

RecipeData read(Config& config) {
  config.adopt("patch_size", "processor.patch_size");
  config.adopt("downsample_ratio", "processor.downsample_ratio");
  if (const std::string processor = config.processor_class(); processor == "DeepseekOcr2Processor") {
    config.impose(R"({"crop_to_patches": true, "min_patches": 2, "max_patches": 6})");
  } else if (!processor.empty()) {
    config.reject_processor("DeepseekOcr2Processor");
  }
  const Filter filter = config.filter();
  LocalTiles local{.side = config.integer("tile_size")};
  if (config.flag("crop_to_patches")) {
    const int most = config.integer("max_patches", 1, kMaxGridTiles);
    local.grids = ClosestGrid({local.side, local.side}, filter, config.integer("min_patches", 0), most, most);
  }
  const int side = local.grids ? config.extent("size").height : local.side;
  const std::array<int, 3> background = config.colour("background_color");
  // The Processor counts the tokens of `size` even where the square has the side of a tile, and adds a separator.
  const std::int64_t global_tokens = read_tokens(config, config.extent("size").height) + 1;
  const std::int64_t tile_tokens = read_tokens(config, local.side);

  const auto global_view = [=](Size source, Match match) {
    const double scale = static_cast<double>(side) / std::max(source.width, source.height);
    const Size fitted{static_cast<int>(std::nearbyint(source.width * scale)),
                      static_cast<int>(std::nearbyint(source.height * scale))};
    const auto [cols, rows] = local.grid(source);
    return Geometry{.canvases = {resized_source(source, fitted, filter, match)},
                    .grids = {{.x = (side - fitted.width) / 2, .y = (side - fitted.height) / 2, .colour = background}},
                    .tile = {side, side},
                    .resized = fitted,
                    .rows = rows,
                    .cols = cols,
                    .tokens = global_tokens + tile_tokens * cols * rows};
  };
  const auto local_view = [=](Size source, Match match) {
    const Size grid = local.grid(source);
    return grid.width == 0 ? Geometry{.tile = {local.side, local.side}} : local.grids->tiles(source, grid, match);
  };
  const auto side_outputs = [](const PlanData& plan) {
    return std::vector{
        per_image("num_local_patches", plan, [](const ImageInfo& image) { return image.rows * image.cols; })};
  };
  return {.tensors = {{.geometry = global_view}, {.name = "pixel_values_local", .geometry = local_view}},
          .side_outputs = side_outputs,
          .patch_size = config.integer("patch_size")};
}

}  // namespace

std::vector<ModelSpec> deepseek_ocr2_specs() {
  return {{.classes = {"DeepseekOcr2"},
           .model_types = {{"deepseek_ocr2", "DeepseekOcr2Processor"}},
           .summary = "The whole image centred on a square; for a large image, also the grid closest in shape",
           .defaults = {R"({"size": {"height": 1024, "width": 1024}, "resample": 3, "crop_to_patches": true,
                            "min_patches": 2, "max_patches": 6, "tile_size": 768, "background_color": [127, 127, 127],
                            "patch_size": 16, "downsample_ratio": 4})",
                        kHalfStatistics},
           .presets = {{"deepseek-ocr2", "DeepSeek-OCR 2"}},
           .read = read,
           .stock = {.outputs = {{"pixel_values", Form::tiles},
                                 {"num_local_patches", Form::numbers},
                                 {"pixel_values_local", Form::tiles}}}}};
}

}  // namespace tilefeed::detail
