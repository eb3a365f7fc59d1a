// DeepSeek-OCR 2 and Unlimited-OCR: the whole image on a square, and in a second tensor, tiles of a large image.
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

struct GlobalView {
  int side = 0;
  Filter filter = Filter::bicubic;
  std::array<int, 3> background{};
  bool stretches = false;  ///< The image fills the square, and loses its shape.

  [[nodiscard]] Geometry geometry(Size source, Match match) const {
    const double scale = static_cast<double>(side) / std::max(source.width, source.height);
    const auto scaled = [&](int length) { return stretches ? side : static_cast<int>(std::nearbyint(length * scale)); };
    const Size fitted{scaled(source.width), scaled(source.height)};
    return one_tile_on(resized_source(source, fitted, filter, match), {side, side}, (side - fitted.width) / 2,
                       (side - fitted.height) / 2, background);
  }
};

LocalTiles read_local_tiles(const Config& config) {
  LocalTiles local{.side = config.integer("tile_size")};
  if (config.flag("crop_to_patches")) {
    const int most = config.integer("max_patches", 1, kMaxGridTiles);
    local.grids = ClosestGrid({local.side, local.side}, config.filter(), config.integer("min_patches", 0), most, most);
  }
  return local;
}

/// `tokens_of` takes the columns and rows of local tiles.
std::vector<TensorRule> both_views(const GlobalView& global, const LocalTiles& local,
                                   const std::function<std::int64_t(int cols, int rows)>& tokens_of) {
  const auto global_view = [=](Size source, Match match) {
    Geometry result = global.geometry(source, match);
    const Size grid = local.grid(source);
    result.cols = grid.width;
    result.rows = grid.height;
    result.tokens = tokens_of(grid.width, grid.height);
    return result;
  };
  const auto local_view = [=](Size source, Match match) {
    const Size grid = local.grid(source);
    return grid.width == 0 ? Geometry{.tile = {local.side, local.side}} : local.grids->tiles(source, grid, match);
  };
  return {{.geometry = global_view}, {.name = "pixel_values_local", .geometry = local_view}};
}

SideOutput tile_counts(const PlanData& plan) {
  return per_image("num_local_patches", plan, [](const ImageInfo& image) { return image.rows * image.cols; });
}

/// The tokens for a square of `side` pixels, with the Processor's divisions in their order.
std::int64_t read_deepseek_ocr2_tokens(const Config& config, int side) {
  const auto across = static_cast<std::int64_t>(
      std::ceil(static_cast<double>(side) / config.integer("patch_size") / config.integer("downsample_ratio")));
  return across * across;
}

RecipeData read_deepseek(Config& config) {
  config.adopt("patch_size", "processor.patch_size");
  config.adopt("downsample_ratio", "processor.downsample_ratio");
  if (const std::string processor = config.processor_class(); processor == "DeepseekOcr2Processor") {
    config.impose(R"({"crop_to_patches": true, "min_patches": 2, "max_patches": 6})");
  } else if (!processor.empty()) {
    config.reject_processor("DeepseekOcr2Processor");
  }
  const LocalTiles local = read_local_tiles(config);
  const GlobalView global{.side = local.grids ? config.extent("size").height : local.side,
                          .filter = config.filter(),
                          .background = config.colour("background_color")};
  // The Processor counts the tokens of `size` even where the square has the side of a tile, and adds a separator.
  const std::int64_t global_tokens = read_deepseek_ocr2_tokens(config, config.extent("size").height) + 1;
  const std::int64_t tile_tokens = read_deepseek_ocr2_tokens(config, local.side);
  const auto tokens_of = [=](int cols, int rows) { return global_tokens + tile_tokens * cols * rows; };
  return {.tensors = both_views(global, local, tokens_of),
          .side_outputs = [](const PlanData& plan) { return std::vector{tile_counts(plan)}; },
          .patch_size = config.integer("patch_size")};
}

RecipeData read_unlimited(Config& config) {
  config.adopt("patch_size", "processor.patch_size");
  config.adopt("downsample_ratio", "processor.downsample_ratio");
  const LocalTiles local = read_local_tiles(config);
  const Size size = config.extent("size");
  const int side = std::max(size.width, size.height);
  const GlobalView global{.side = side,
                          .filter = config.filter(),
                          .background = config.colour("background_color"),
                          .stretches = !local.grids && side <= config.integer("maximum_pad_value", 0)};
  const int patch = config.integer("patch_size");
  const std::int64_t across_square = ceil_div(side / patch, config.integer("downsample_ratio"));
  const std::int64_t across_tile = ceil_div(local.side / patch, config.integer("downsample_ratio"));
  // Each row of features ends with a newline, and a separator follows the square.
  const auto tokens_of = [=](int cols, int rows) {
    return across_square * (across_square + 1) + 1 + rows * across_tile * (cols * across_tile + 1);
  };
  const auto side_outputs = [](const PlanData& plan) {
    const auto grid_of = [](const ImageInfo& image) {
      return std::array{std::max(image.cols, 1), std::max(image.rows, 1)};
    };
    return std::vector{tile_counts(plan), per_image("patches_grid", plan, grid_of)};
  };
  return {.tensors = both_views(global, local, tokens_of), .side_outputs = side_outputs, .patch_size = patch};
}

constexpr std::string_view kDeepseekOcr2Summary =
    "The whole image centred on a square; for a large image, also the grid closest in shape";
constexpr std::string_view kDeepseekOcr2Defaults = R"({"size": {"height": 1024, "width": 1024}, "resample": 3,
    "crop_to_patches": true, "min_patches": 2, "background_color": [127, 127, 127], "patch_size": 16,
    "downsample_ratio": 4})";

}  // namespace

std::vector<ModelSpec> deepseek_ocr2_specs() {
  return {{.classes = {"DeepseekOcr2"},
           .model_types = {{"deepseek_ocr2", "DeepseekOcr2Processor"}},
           .summary = kDeepseekOcr2Summary,
           .defaults = {R"({"max_patches": 6, "tile_size": 768})", kDeepseekOcr2Defaults, kHalfStatistics},
           .presets = {{"deepseek-ocr2", "DeepSeek-OCR 2"}},
           .read = read_deepseek,
           .float_images = {.with_pillow = false},
           .stock = {.outputs = {{"pixel_values", Form::tiles},
                                 {"num_local_patches", Form::numbers},
                                 {"pixel_values_local", Form::tiles}}}},
          {.classes = {"UnlimitedOcr"},
           .model_types = {{"unlimited_ocr"}},
           .summary = kDeepseekOcr2Summary,
           .defaults = {R"({"max_patches": 32, "tile_size": 640, "maximum_pad_value": 640})", kDeepseekOcr2Defaults,
                        kHalfStatistics},
           .read = read_unlimited,
           .only_torchvision = true,
           .stock = {.outputs = {{"pixel_values", Form::tiles},
                                 {"pixel_values_local", Form::tiles},
                                 {.name = "num_local_patches", .form = Form::numbers, .stays_a_list = true},
                                 {.name = "patches_grid", .form = Form::numbers, .stays_a_list = true}},
                     .attribute_settings = {"background_color"}}}};
}

}  // namespace tilefeed::detail
