// DINOv3 and Depth Pro: one view of an image, which is rescaled before it is resized.
#include "models/float_steps.hpp"
#include "models/one_view.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

RecipeData read_dinov3(Config& config) {
  const auto step = TorchStep::after_rescale(config, read_torch_resize(config, Antialias::on));
  RecipeData recipe = torch_view(config, step).read_crop(config).recipe(read_tower_patch(config));
  recipe.tensors.front().own_values = unfolded_values;
  return recipe;
}

RecipeData read_depth_pro(Config& config) {
  return torch_view(config, {config, read_torch_resize(config, Antialias::off), read_normalized_floats(config)})
      .recipe(0);
}

}  // namespace

std::vector<ModelSpec> float_views_specs() {
  return {{.classes = {"DINOv3ViT"},
           .model_types = {{"dinov3_vit"}},
           .summary = "One resize of floats",
           .defaults = {R"({"size": {"height": 224, "width": 224}, "resample": 2})", kImageNetStatistics},
           .read = read_dinov3,
           .only_torchvision = true},
          {.classes = {"DepthPro"},
           .model_types = {{"depth_pro"}},
           .summary = "One resize of floats, without antialiasing",
           .defaults = {R"({"size": {"height": 1536, "width": 1536}, "resample": 2})", kHalfStatistics},
           .read = read_depth_pro,
           .only_torchvision = true}};
}

}  // namespace tilefeed::detail
