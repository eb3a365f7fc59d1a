// EfficientNet: one view, whose values may lose 1 after the rescale and be divided by the std a second time.
#include "models/one_view.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

struct ValueSteps {
  bool is_torchvision = false;
  bool normalizes = false;
  float offset = 0;
  std::array<float, 3> second_std{1, 1, 1};

  Values operator()(const Normalization& stated, DType dtype) const {
    Normalization first = stated;
    if (is_torchvision && offset == 0) first = as_torchvision(stated, normalizes);
    if (is_torchvision && offset != 0) first.rescale = static_cast<float>(stated.rescale);
    Normalization nearest = first;
    for (std::size_t c = 0; c < 3; ++c) {
      nearest.mean[c] += offset;
      nearest.std[c] *= second_std[c];
    }
    return make_values(nearest, dtype, [&](int c, int byte) {
      return (static_cast<float>(byte * first.rescale) - offset - first.mean[c]) / first.std[c] / second_std[c];
    });
  }
};

RecipeData read_efficientnet(Config& config) {
  const bool rescales = config.flag("do_rescale");
  const bool includes_top = config.flag("include_top");
  ValueSteps values{.is_torchvision = config.match() == Match::torchvision,
                    .normalizes = config.flag("do_normalize"),
                    .offset = config.flag("rescale_offset") && rescales ? 1.0F : 0.0F};
  if (includes_top) {
    if (values.is_torchvision && !rescales && !values.normalizes) {
      config.lack("include_top", "torchvision cannot divide bytes, so it needs do_rescale or do_normalize");
    }
    const std::array<double, 3> deviation = config.channels("image_std");
    for (std::size_t c = 0; c < 3; ++c) {
      values.second_std[c] = static_cast<float>(deviation[c]);
      if (values.second_std[c] == 0) config.reject("image_std", "it must not be 0");
    }
  }

  RecipeData recipe = OneView(config, BareSize::square).read_crop(config).recipe(0);
  recipe.tensors.front().own_values = values;
  if (includes_top) recipe.stock_dtype = DType::f32;
  return recipe;
}

}  // namespace

std::vector<ModelSpec> efficientnet_specs() {
  return {{.classes = {"EfficientNet"},
           .model_types = {{"efficientnet"}, {"align"}},
           .summary = "A resize, perhaps a centre crop, and a second division by the std",
           .defaults = {R"({"size": {"height": 346, "width": 346}, "resample": 3, "do_center_crop": false,
                            "crop_size": {"height": 289, "width": 289}, "rescale_offset": false, "include_top": true})",
                        kHalfStatistics},
           .read = read_efficientnet,
           .float_images = {false, false}}};
}

}  // namespace tilefeed::detail
