// DINOv3, which rescales an image before it resizes it.
#include "models/float_steps.hpp"
#include "models/one_view.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

RecipeData read_dinov3(Config& config) {
  const ResizeStep step(config, BareSize::square);
  const TorchResize how = FloatSettings(config).resize(config.filter(), true);
  const auto first = [step, how, stated = read_normalization(config), rescales = config.flag("do_rescale")](
                         Size source, Match match) {
    if (!rescales) return step.of(source, match);
    Canvas canvas = in_floats(whole(kSource, source), only_rescale(stated), only_normalize(stated));
    resize_floats(canvas, step.target(source), how);
    return canvas;
  };
  RecipeData recipe = OneView(first, step.is_fixed()).read_crop(config).recipe(read_tower_patch(config));
  recipe.tensors.front().own_values = unfolded_values;
  return recipe;
}

}  // namespace

std::vector<ModelSpec> dinov3_specs() {
  return {{.classes = {"DINOv3ViT"},
           .model_types = {{"dinov3_vit"}},
           .summary = "One resize of floats",
           .defaults = {R"({"size": {"height": 224, "width": 224}, "resample": 2})", kImageNetStatistics},
           .read = read_dinov3,
           .only_torchvision = true,
           .stock = {.resizes_floats = true}}};
}

}  // namespace tilefeed::detail
