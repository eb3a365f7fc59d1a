// Command A Vision: the image stretched over the grid that covers it, then a thumbnail.
#include "models/cover_grid.hpp"
#include "models/resize_step.hpp"
#include "models/spec.hpp"
#include "plan/closest_grid.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

std::vector<SideOutput> cohere2_vision_side_outputs(const PlanData& plan) {
  return {tiles_per_image("num_patches", plan)};
}

RecipeData read_cohere2_vision(Config& config) {
  // The Processor takes the square of the patch size for the tokens of a tile.
  const int patch = config.integer("patch_size", 1, kMaxPatch);
  TensorRule rule;
  if (config.flag("crop_to_patches")) {
    const Size tile = config.extent("size");
    const CoverGrid cover{.tile = tile.height, .most_tiles = config.integer("max_patches", 1, kMaxGridTiles)};
    rule.geometry = [=, filter = config.filter()](Size source, Match match) {
      return grid_and_thumbnail(source, cover.grid(source), tile, filter, match, std::int64_t{patch} * patch);
    };
  } else {
    const ResizeStep step(config, BareSize::square);
    rule.geometry = [=](Size source, Match match) {
      return one_tile(step.of(source, match), std::int64_t{patch} * patch);
    };
    rule.batching.ragged = !step.is_fixed();
  }
  return {.tensors = {rule}, .side_outputs = cohere2_vision_side_outputs, .patch_size = patch};
}

}  // namespace

std::vector<ModelSpec> cohere2_vision_specs() {
  return {{.classes = {"Cohere2Vision"},
           .model_types = {{"cohere2_vision"}},
           .summary = "Stretched over the grid that needs the least change of scale, then a thumbnail",
           .defaults = {R"({"size": {"height": 512, "width": 512}, "resample": 3, "crop_to_patches": true,
                            "min_patches": 1, "max_patches": 12, "patch_size": 16})",
                        kClipStatistics},
           .read = read_cohere2_vision,
           .only_torchvision = true,
           .stock = {.outputs = {{"pixel_values", Form::tiles}, {"num_patches", Form::numbers}}}}};
}

}  // namespace tilefeed::detail
