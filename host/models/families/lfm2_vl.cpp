// LFM2-VL: one view within a range of tokens, which the closest grid precedes if the image is large.
#include <algorithm>
#include <cmath>

#include "models/resize_step.hpp"
#include "models/spec.hpp"
#include "plan/closest_grid.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kMaxLfm2VlPatches = 1 << 20;

struct Lfm2Geometry {
  int patch = 0;
  int block = 0;  ///< The side of the square that becomes one token.
  double least_pixels = 0;
  double most_pixels = 0;
  double tolerance = 0;
  bool has_thumbnail = true;
  Filter filter = Filter::bilinear;
  std::optional<ClosestGrid> tiling{};

  [[nodiscard]] double snapped(int side, double least) const {
    return std::max(least, std::nearbyint(static_cast<double>(side) / block) * block);
  }

  [[nodiscard]] Size view(Size source) const {
    const double area = static_cast<double>(source.width) * source.height;
    const double snapped_area = snapped(source.width, block) * snapped(source.height, block);
    const auto scaled = [&](int side) {
      if (snapped_area > most_pixels)
        return std::max(1.0, std::floor(side / std::sqrt(area / most_pixels) / block)) * block;
      if (snapped_area < least_pixels) return std::ceil(side * std::sqrt(least_pixels / area) / block) * block;
      return snapped(side, block);
    };
    return truncated(scaled(source.width), scaled(source.height));
  }

  [[nodiscard]] Geometry operator()(Size source, Match match) const {
    const Canvas overview = resized_source(source, view(source), filter, match);
    const std::int64_t overview_tokens = squares_in(overview.size, block);
    if (!tiling || snapped(source.width, patch) * snapped(source.height, patch) <= most_pixels * tolerance) {
      return one_tile(overview, overview_tokens);
    }
    const Size grid = tiling->grid(source);
    if (tiling->has_rival(source, grid)) {
      lack(
          "two grids of {} tiles are equally close to its shape, and the class picks by the order of a Python set; "
          "change min_tiles or max_tiles",
          grid.width * grid.height);
    }
    Geometry result = tiling->tiles(source, grid, match);
    result.tokens = overview_tokens;
    if (grid == Size{1, 1}) return result;
    const std::int64_t across = ceil_div(result.tile.width, block);
    result.rows = grid.height;
    result.cols = grid.width;
    result.tokens = across * across * grid.width * grid.height + (has_thumbnail ? overview_tokens : 0);
    if (has_thumbnail) add_tile(result, overview);
    return result;
  }
};

RecipeData read_lfm2_vl(Config& config) {
  const int patch = config.integer("encoder_patch_size", 1, kMaxPatch);
  const int factor = config.integer("downsample_factor", 1, kMaxMerge);
  const int most_tokens = config.integer("max_image_tokens", 1, kMaxLfm2VlPatches / (factor * factor));
  const double token_pixels = 1.0 * patch * factor * patch * factor;
  Lfm2Geometry geometry{.patch = patch,
                        .block = patch * factor,
                        .least_pixels = config.integer("min_image_tokens", 0, kMaxLfm2VlPatches) * token_pixels,
                        .most_pixels = most_tokens * token_pixels,
                        .tolerance = config.number("max_pixels_tolerance"),
                        .has_thumbnail = config.flag("use_thumbnail"),
                        .filter = config.filter()};
  int max_patches = most_tokens * factor * factor;
  if (config.flag("do_image_splitting")) {
    const int tile = config.integer("tile_size", 1, 1024 * patch);
    const int most = config.integer("max_tiles", 1, kMaxGridTiles);
    const int least = config.integer("min_tiles", 0, most);
    if (least != 1 || most != 1) geometry.tiling.emplace(Size{tile, tile}, geometry.filter, least, most, most);
    max_patches = std::max(max_patches, (tile / patch) * (tile / patch));
  }
  // Without padding the class still stacks the tiles, so they must have the same number of patches.
  const bool pads = config.flag("do_pad");
  const Batching batching{.padding = Padding::patches,
                          .mask = pads ? Mask::patches : Mask::none,
                          .max_patches = pads ? max_patches : 0,
                          .ragged = true,
                          .mixed = true};
  const auto side_outputs = [=](const PlanData& plan) {
    return std::vector{per_tile("spatial_shapes", plan, patch),
                       per_image("image_rows", plan, [](const ImageInfo& image) { return std::max(image.rows, 1); }),
                       per_image("image_cols", plan, [](const ImageInfo& image) { return std::max(image.cols, 1); }),
                       per_image("image_sizes", plan, [&](const ImageInfo& image) {
                         const Size view = geometry.view(image.source);
                         return std::array{view.height, view.width};
                       })};
  };
  return {.tensors = {{.geometry = geometry, .order = {.patch = patch, .interleaved = true}, .batching = batching}},
          .side_outputs = side_outputs,
          .patch_size = patch};
}

}  // namespace

std::vector<ModelSpec> lfm2_vl_specs() {
  const auto on_request = [](std::string_view name) {
    return Output{.name = name, .form = Form::numbers, .only_if = "return_row_col_info"};
  };
  return {{.classes = {"Lfm2Vl"},
           .model_types = {{"lfm2_vl"}},
           .summary = "The grid closest in shape if the image is large, then one view within a range of tokens",
           .defaults = {R"({"resample": 2, "do_pad": true, "downsample_factor": 2, "do_image_splitting": true,
                            "min_tiles": 2, "max_tiles": 10, "use_thumbnail": true, "min_image_tokens": 64,
                            "max_image_tokens": 256, "encoder_patch_size": 16, "tile_size": 512,
                            "max_pixels_tolerance": 2.0})",
                        kHalfStatistics},
           .read = read_lfm2_vl,
           .only_torchvision = true,
           .stock = {.outputs = {{"pixel_values"},
                                 {"pixel_attention_mask"},
                                 {.name = "spatial_shapes", .only_if = "do_pad"},
                                 on_request("image_rows"),
                                 on_request("image_cols"),
                                 on_request("image_sizes")},
                     .pads = Pads::always}}};
}

}  // namespace tilefeed::detail
