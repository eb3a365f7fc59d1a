// GraniteDocling: the closest grid and a thumbnail, with a second budget of tiles for pages that look dense.
#include <algorithm>

#include "models/spec.hpp"
#include "plan/closest_grid.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kLongestGridSide = 16;

/// Each bound applies only if it is above 0.
struct DensePages {
  ClosestGrid tiling;
  double max_scale = 0;
  double min_aspect = 0;
  double max_aspect = 0;

  /// `usual_width` is that of the grid which the page gets if it is not dense.
  [[nodiscard]] bool include(Size source, double usual_width) const {
    const double aspect = static_cast<double>(source.width) / source.height;
    if (aspect <= min_aspect || (max_aspect > 0 && aspect > max_aspect)) return false;
    return max_scale <= 0 || usual_width / source.width < max_scale;
  }
};

/// This processor calls one tile a grid of 1 x 1.
std::vector<SideOutput> granite_docling_side_outputs(const PlanData& plan) {
  return {per_image("rows", plan, [](const ImageInfo& image) { return std::max(image.rows, 1); }),
          per_image("cols", plan, [](const ImageInfo& image) { return std::max(image.cols, 1); })};
}

RecipeData read_granite_docling(Config& config) {
  config.adopt("image_seq_len", "processor.image_seq_len");
  const Size tile = config.extent("size");
  const auto tiling_up_to = [&](int most) {
    const int least = most == 1 ? 1 : config.integer("min_patches", 0, most);
    return ClosestGrid(tile, config.filter(), least, most, kLongestGridSide);
  };

  const int most = config.flag("crop_to_patches") ? config.integer("max_patches", 1, kMaxGridTiles) : 1;
  const int most_dense = config.is_set("dense_max_patches") ? config.integer("dense_max_patches", 0, kMaxGridTiles) : 0;
  std::optional<DensePages> dense;
  if (most > 1 && most_dense != 0 && (config.number("dense_max_scale") > 0 || config.number("dense_min_aspect") > 0)) {
    dense = DensePages{tiling_up_to(most_dense), config.number("dense_max_scale"), config.number("dense_min_aspect"),
                       config.number("dense_max_aspect")};
  }
  const int tokens_per_tile = config.integer("image_seq_len") * (config.flag("fine_route") ? 4 : 1);
  const auto geometry = [=, usual = tiling_up_to(most)](Size source, Match match) {
    const bool is_dense = dense && dense->include(source, static_cast<double>(usual.grid(source).width) * tile.width);
    return (is_dense ? dense->tiling : usual).geometry(source, match, tokens_per_tile);
  };
  return {.tensors = {{.geometry = geometry, .batching = {Padding::tiles_per_sample, Mask::tiles}}},
          .side_outputs = granite_docling_side_outputs,
          .patch_size = read_tower_patch(config)};
}

}  // namespace

std::vector<ModelSpec> granite_docling_specs() {
  return {{.classes = {"GraniteDocling"},
           .model_types = {{"granite_docling"}},
           .summary = "The grid closest in shape, of 16 tiles a side at most, then a thumbnail",
           .defaults = {R"({"size": {"height": 512, "width": 512}, "resample": 3, "crop_to_patches": true,
                            "min_patches": 1, "max_patches": 32, "dense_max_patches": 0, "dense_max_scale": 0.0,
                            "dense_min_aspect": 0.0, "dense_max_aspect": 0.0, "image_seq_len": 64,
                            "fine_route": false})",
                        kClipStatistics},
           .presets = {{"granite-docling-tiles", "GraniteDoclingImageProcessor's defaults", R"({"patch_size": 16})"}},
           .read = read_granite_docling,
           .stock = {.outputs = {{"pixel_values"},
                                 {"pixel_attention_mask"},
                                 {.name = "rows", .form = Form::numbers_by_sample, .stays_a_list = true},
                                 {.name = "cols", .form = Form::numbers_by_sample, .stays_a_list = true}},
                     .pads = Pads::always,
                     .keeps_bytes = false}}};
}

}  // namespace tilefeed::detail
