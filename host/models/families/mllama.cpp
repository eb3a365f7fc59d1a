// Llama 3.2 Vision: the image on black in the grid that covers it, with every image padded to the most tiles.
#include <algorithm>

#include "models/cover_grid.hpp"
#include "models/spec.hpp"
#include "plan/closest_grid.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

std::vector<SideOutput> mllama_side_outputs(const PlanData& plan) {
  const int most = plan.recipe.data().tensors.front().batching.max_tiles;
  const std::vector<Size> grids = grids_up_to(most);
  std::vector<std::int64_t> shape{std::ssize(plan.images)};
  if (plan.padded) shape = {plan.tensors.front().shape[0], plan.tensors.front().shape[1]};
  const std::int64_t slots = plan.padded ? shape[0] * shape[1] : shape[0];
  SideOutput ids{.name = "aspect_ratio_ids", .shape = shape, .values = std::vector<std::int64_t>(slots)};
  shape.push_back(most);
  SideOutput mask{.name = "aspect_ratio_mask", .shape = shape, .values = std::vector<std::int64_t>(slots * most)};
  // An image of padding counts as one tile.
  for (std::int64_t slot = 0; slot < slots; ++slot) mask.values[slot * most] = 1;
  for (std::int64_t i = 0; i < std::ssize(plan.images); ++i) {
    const ImageInfo& image = plan.images[i];
    const std::int64_t slot = plan.padded ? image.tile_offset / most : i;
    const Size grid{std::max(image.cols, 1), std::max(image.rows, 1)};
    ids.values[slot] = std::ranges::find(grids, grid) - grids.begin() + 1;
    std::fill_n(mask.values.begin() + slot * most, image.tiles, 1);
  }
  return {ids, mask, tiles_per_image("num_tiles", plan)};
}

RecipeData read_mllama(Config& config) {
  for (const char* key : {"do_resize", "do_pad"}) {
    if (!config.flag(key)) config.reject(key, "this class needs it on");
  }
  const Size tile = config.extent("size");
  if (tile.width != tile.height) config.reject("size", "it must be a square");
  const CoverGrid cover{.tile = tile.width, .most_tiles = config.integer("max_image_tiles", 1, kMaxGridTiles)};
  const auto geometry = [=, filter = config.filter()](Size source, Match match) {
    Geometry result = cover.letterboxed(source, cover.grid(source), filter, match);
    if (result.rows * result.cols == 1) result.rows = result.cols = 0;
    result.tokens = 1;  // The model reads the image by cross-attention.
    return result;
  };
  return {.tensors = {{.geometry = geometry,
                       .batching = {.padding = Padding::images_per_sample, .max_tiles = cover.most_tiles}}},
          .side_outputs = mllama_side_outputs,
          .patch_size = read_tower_patch(config)};
}

}  // namespace

std::vector<ModelSpec> mllama_specs() {
  return {{.classes = {"Mllama"},
           .model_types = {{"mllama"}},
           .summary = "On black in the grid that needs the least change of scale",
           .defaults = {R"({"size": {"height": 224, "width": 224}, "resample": 2, "do_pad": true,
                            "max_image_tiles": 4})",
                        kHalfStatistics},
           .presets = {{"llama-3.2-vision", "Llama 3.2 Vision Instruct",
                        R"({"size": {"height": 560, "width": 560}, "patch_size": 14,
                            "image_mean": [0.48145466, 0.4578275, 0.40821073],
                            "image_std": [0.26862954, 0.26130258, 0.27577711]})"}},
           .read = read_mllama,
           .stock = {.outputs = {{"pixel_values"},
                                 {"aspect_ratio_ids"},
                                 {"aspect_ratio_mask"},
                                 {.name = "num_tiles", .form = Form::numbers_by_sample, .stays_a_list = true}},
                     .pads = Pads::always,
                     .keeps_bytes = false,
                     .attribute_settings = {"do_resize", "do_pad"}}}};
}

}  // namespace tilefeed::detail
