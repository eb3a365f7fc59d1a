// PaddlePaddle's layout and text models, most of which imitate OpenCV with torch's resize without antialiasing.
#include <algorithm>
#include <cmath>

#include "models/float_steps.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

RecipeData read_layout(const Config& config, const std::optional<Floats>& floats, int patch) {
  const TorchStep step(config, read_torch_resize(config, Antialias::off), floats);
  return torch_view(config, step).read_crop(config).read_pad(config).recipe(patch);
}

RecipeData read_layout_v2(Config& config) { return read_layout(config, std::nullopt, read_tower_patch(config)); }

/// It resizes floats, and rounds them to bytes.
RecipeData read_layout_v4(Config& config) {
  RecipeData recipe = read_layout(config, Floats{}, 0);
  recipe.tensors.front().own_values = unfolded_values;
  return recipe;
}

/// A line of text. All lines of a batch get the size that suits the one with the most pixels across.
struct TextLine {
  TorchStep step;
  Size size;
  int max_width = 0;
  std::optional<Size> crop_size;
  std::optional<Size> pad_size;

  [[nodiscard]] Size target(Size widest) const {
    const double ratio = static_cast<double>(widest.width) / widest.height;
    const double room = std::trunc(size.height * std::max(ratio, static_cast<double>(size.width) / size.height));
    const double width = room > max_width ? max_width : std::min(room, std::ceil(size.height * ratio));
    return {static_cast<int>(width), size.height};
  }

  [[nodiscard]] Geometry geometry(Size source, Size widest) const {
    const Size resized = target(widest);
    const Canvas canvas = step.of(source, resized);
    Geometry result = centre_crop(canvas, crop_size.value_or(canvas.size), Match::torchvision);
    if (pad_size && resized.width < pad_size->width) pad_with_zeros(result, *pad_size);
    return result;
  }
};

TensorRule read_text_line(const Config& config, const TorchStep& step) {
  const auto extent_if = [&](std::string_view flag, std::string_view key) {
    return config.flag(flag) ? std::optional(config.extent(key)) : std::nullopt;
  };
  const TextLine line{step, config.extent("size"), config.integer("max_image_width"),
                      extent_if("do_center_crop", "crop_size"), extent_if("do_pad", "pad_size")};
  const auto in_batch = [line](std::span<const Size> batch) {
    const Size widest = *std::ranges::max_element(batch, {}, &Size::width);
    return [line, widest](Size source, Match) { return line.geometry(source, widest); };
  };
  return {.geometry = [line](Size source, Match) { return line.geometry(source, source); },
          .batching = {.ragged = true},
          .in_batch = in_batch};
}

RecipeData read_text_line_v5(Config& config) {
  const std::optional<TorchResize> how = read_torch_resize(config, Antialias::on);
  if (!how) return {.tensors = {read_text_line(config, {config, how, std::nullopt})}};
  return {.tensors = {read_text_line(config, {config, how, read_raw_floats(config)})}, .stock_dtype = DType::f32};
}

RecipeData read_text_line_v6(Config& config) {
  TensorRule rule = read_text_line(config, {config, read_torch_resize(config, Antialias::off), std::nullopt});
  rule.order.reversed = true;
  // The channels are reversed before they are normalised, so blue has the first mean and std.
  rule.own_values = [normalizes = config.flag("do_normalize")](Normalization stated, DType dtype) {
    std::ranges::reverse(stated.mean);
    std::ranges::reverse(stated.std);
    return make_values(as_torchvision(stated, normalizes), dtype);
  };
  return {.tensors = {rule}};
}

ModelSpec text_line_spec(std::string_view name, std::vector<ModelType> types, std::string_view summary,
                         RecipeData (*read)(Config&)) {
  return {.classes = {name},
          .model_types = std::move(types),
          .summary = summary,
          .defaults = {R"({"size": {"height": 48, "width": 320}, "resample": 2, "max_image_width": 3200,
                           "do_pad": true, "pad_size": {"height": 48, "width": 320}})",
                       kHalfStatistics},
          .read = read,
          .only_torchvision = true,
          .stock = {.pads = Pads::always, .attribute_settings = {"size", "max_image_width"}}};
}

ModelSpec layout_spec(std::string_view name, std::string_view model_type, RecipeData (*read)(Config&)) {
  return {.classes = {name},
          .model_types = {{model_type}},
          .summary = "A resize without antialiasing",
          .defaults = {R"({"size": {"height": 800, "width": 800}, "resample": 3, "image_mean": 0, "image_std": 1})"},
          .read = read,
          .only_torchvision = true,
          .stock = {.pads = Pads::if_do_pad}};
}

}  // namespace

std::vector<ModelSpec> paddle_specs() {
  ModelSpec v4 = layout_spec("PPDocLayoutV4", "pp_doclayout_v4", read_layout_v4);
  v4.float_images.with_torchvision = false;  // It clamps the results to a range that depends on the pixels.
  return {layout_spec("PPDocLayoutV2", "pp_doclayout_v2", read_layout_v2),
          layout_spec("PPDocLayoutV3", "pp_doclayout_v3", read_layout_v2), v4,
          text_line_spec("PPOCRV5ServerRec", {{"pp_ocrv5_mobile_rec"}, {"pp_ocrv5_server_rec"}},
                         "A line of text at a fixed height, resized as floats", read_text_line_v5),
          text_line_spec("PPOCRV6SmallRec", {{"pp_ocrv6_small_rec"}, {"pp_ocrv6_tiny_rec"}},
                         "A line of text at a fixed height, without antialiasing, in BGR", read_text_line_v6)};
}

}  // namespace tilefeed::detail
