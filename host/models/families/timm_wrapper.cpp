// timm's models: the transform that timm evaluates with, from `pretrained_cfg` in the model's config.json.
#include <cmath>

#include "models/pipeline.hpp"
#include "models/resize_step.hpp"

namespace tilefeed::detail {
namespace {

Size read_input_size(const Config& config) {
  const std::string key = "pretrained_cfg.input_size";
  if (!config.is_set(key)) return {224, 224};
  if (config.length(key) != 3 || config.integer(key + ".0") != 3) config.reject(key, "it must be [3, height, width]");
  return {config.integer(key + ".2"), config.integer(key + ".1")};
}

/// timm lets some of the model's arguments replace `input_size`, and transformers does not.
void check_model_arguments(const Config& config, Size input) {
  if (config.is_set("model_args.in_chans") && config.integer("model_args.in_chans") != 3) {
    config.reject("model_args.in_chans", "it must be 3");
  }
  if (config.flag("pretrained_cfg.fixed_input_size") && config.is_set("model_args.img_size") &&
      config.extent("model_args.img_size") != input) {
    config.reject("model_args.img_size",
                  "timm follows it and transformers follows pretrained_cfg.input_size, so set one to the other");
  }
}

/// The mean as bytes, which fill the border of the mode "border".
BorderFill mean_colour(const Config& config, const std::array<double, 3>& mean) {
  std::array<int, 3> colour{};
  for (std::size_t c = 0; c < 3; ++c) {
    if (mean[c] < 0 || mean[c] > 1) config.reject("pretrained_cfg.mean", "to fill a border it must be from 0 to 1");
    colour[c] = static_cast<int>(std::nearbyint(255 * mean[c]));
  }
  return colour;
}

RecipeData read_timm(Config& config) {
  if (config.keys("pretrained_cfg").empty()) config.reject("pretrained_cfg", "it must be an object with settings");
  const auto setting = [&config](std::string_view name, auto read, const auto& absent) {
    const std::string key = fmt::format("pretrained_cfg.{}", name);
    return config.is_set(key) ? std::invoke(read, config, key) : absent;
  };
  const Size input = read_input_size(config);
  check_model_arguments(config, input);
  const Filter filter = setting("interpolation", read_interpolation, Filter::bicubic);
  const std::string mode = setting("crop_mode", &Config::text, std::string("center"));
  const double share = setting("crop_pct", &Config::number, 0.875);
  if (share < 0.01 || share > 100) config.reject("pretrained_cfg.crop_pct", "it must be from 0.01 to 100");
  const Size scaled = truncated(input.width / share, input.height / share);
  check_side("the width before the crop", scaled.width);
  check_side("the height before the crop", scaled.height);

  Pipeline pipeline{.steps = {},
                    .is_fixed = true,
                    .mean = setting("mean", read_per_channel, std::array{0.485, 0.456, 0.406}),
                    .deviation = setting("std", read_per_channel, std::array{0.229, 0.224, 0.225})};
  const BorderFill fill = mode == "border" ? mean_colour(config, pipeline.mean) : kBlackBorder;
  // As in timm, a mode that is not known is "center".
  const auto target = [=](Size source) {
    if (mode == "squash") return scaled;
    if (mode == "border") return keeping_ratio(source, scaled, 1);
    return scaled.width == scaled.height ? with_short_side(source, scaled.width) : keeping_ratio(source, scaled, 0);
  };
  pipeline.steps.emplace_back([=](Frame& frame, Match match) {
    frame.resize(target(frame.size()), filter, match);
    frame.centre_crop(input, fill);
  });
  return pipeline_recipe(config, std::move(pipeline));
}

}  // namespace

std::vector<ModelSpec> timm_wrapper_specs() {
  return {{.classes = {"TimmWrapper"},
           .model_types = {{"timm_wrapper"}},
           .summary = "timm's resize and centre crop, from `pretrained_cfg`",
           .defaults = {},
           .read = read_timm,
           .normalizes_itself = true,
           .float_images = {false, false}}};
}

}  // namespace tilefeed::detail
