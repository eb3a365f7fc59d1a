// LLaVA: CLIP's resize and crop, of an image that may first be centred on a square of the mean colour.
#include "models/families/llava.hpp"

#include "models/mean_colour.hpp"
#include "models/one_view.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

RecipeData read_llava(Config& config) {
  const ResizeStep step(config, BareSize::shortest_edge);
  const auto crop_size = config.flag("do_center_crop") ? std::optional(config.extent("crop_size")) : std::nullopt;
  const auto border = config.flag("do_pad") ? std::optional(read_mean_colour(config, "image_mean", 0)) : std::nullopt;
  const int patch = read_llava_patch(config);
  const int extra_tokens = read_extra_tokens(config);
  const auto geometry = [=](Size source, Match match) {
    Canvas canvas = border ? squared(kSource, source, *border) : whole(kSource, source);
    step.apply(canvas, match);
    Geometry result = centre_crop(canvas, crop_size.value_or(canvas.size), match);
    if (patch != 0) result.tokens = std::max<std::int64_t>(squares_in(result.tile, patch) + extra_tokens, 0);
    return result;
  };
  return {.tensors = {{.geometry = geometry, .batching = {.ragged = !crop_size && !step.is_fixed()}}},
          .patch_size = patch};
}

}  // namespace

int read_llava_patch(Config& config) {
  const int tower_patch = read_tower_patch(config);
  config.adopt("patch_size", "processor.patch_size");
  return config.is_set("processor.patch_size") ? config.integer("patch_size") : tower_patch;
}

int read_dropped_tokens(Config& config) {
  constexpr std::string_view kKey = "vision_feature_select_strategy";
  config.adopt(kKey, "processor.vision_feature_select_strategy");
  return config.is_set(kKey) && config.text(kKey) == "default" ? 1 : 0;
}

int read_extra_tokens(Config& config) {
  config.adopt("num_additional_image_tokens", "processor.num_additional_image_tokens");
  return config.integer("num_additional_image_tokens", 0) - read_dropped_tokens(config);
}

std::vector<ModelSpec> llava_specs() {
  return {{.classes = {"Llava"},
           .model_types = {{"llava"}},
           .summary = "One resize and a centre crop, perhaps of the image centred on a square",
           .defaults = {R"({"size": {"shortest_edge": 224}, "crop_size": 224, "do_center_crop": true, "resample": 3,
                            "do_pad": false, "num_additional_image_tokens": 0,
                            "vision_feature_select_strategy": null})",
                        kClipStatistics},
           .read = read_llava,
           .float_images = {.with_pillow = false}}};
}

}  // namespace tilefeed::detail
