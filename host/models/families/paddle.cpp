// PaddlePaddle's layout and text models, which imitate OpenCV with torch's resize without antialiasing.
#include <algorithm>
#include <cmath>

#include "models/one_view.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

/// The filter, or nothing if the image is not resized.
std::optional<Filter> read_aliased_filter(const Config& config) {
  if (!config.flag("do_resize")) return std::nullopt;
  const Filter filter = config.filter();
  if (filter == Filter::lanczos) config.reject("resample", "torchvision has no Lanczos filter without antialiasing");
  return filter;
}

Canvas aliased_source(Size source, Size target, std::optional<Filter> filter) {
  if (!filter) return whole(kSource, source);
  Canvas canvas = resized_source(source, target, *filter, Match::torchvision);
  for (Pass& pass : canvas.passes) {
    if (pass.filter != Filter::nearest) pass.arithmetic = Arithmetic::torch_aliased;
  }
  return canvas;
}

RecipeData read_layout(Config& config) {
  const ResizeStep step(config, BareSize::square);
  const auto first = [step, filter = read_aliased_filter(config)](Size source, Match) {
    return aliased_source(source, step.target(source), filter);
  };
  return read_crop_and_pad(config, first, step.is_fixed());
}

/// A line of text. All lines of a batch get the size that suits the one with the most pixels across.
struct TextLine {
  std::optional<Filter> filter;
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
    const Canvas canvas = aliased_source(source, resized, filter);
    Geometry result = centre_crop(canvas, crop_size.value_or(canvas.size), Match::torchvision);
    if (pad_size && resized.width < pad_size->width) pad_with_zeros(result, *pad_size);
    return result;
  }
};

RecipeData read_text_line(Config& config) {
  const auto extent_if = [&](std::string_view flag, std::string_view key) {
    return config.flag(flag) ? std::optional(config.extent(key)) : std::nullopt;
  };
  const TextLine line{read_aliased_filter(config), config.extent("size"), config.integer("max_image_width"),
                      extent_if("do_center_crop", "crop_size"), extent_if("do_pad", "pad_size")};
  // The channels are reversed before they are normalised, so blue has the first mean and std.
  const auto values = [normalizes = config.flag("do_normalize")](Normalization stated, DType dtype) {
    std::ranges::reverse(stated.mean);
    std::ranges::reverse(stated.std);
    return make_values(as_torchvision(stated, normalizes), dtype);
  };
  const auto in_batch = [line](std::span<const Size> batch) {
    const Size widest = *std::ranges::max_element(batch, {}, &Size::width);
    return [line, widest](Size source, Match) { return line.geometry(source, widest); };
  };
  return {.tensors = {{.geometry = [line](Size source, Match) { return line.geometry(source, source); },
                       .order = {.reversed = true},
                       .batching = {.ragged = true},
                       .own_values = values,
                       .in_batch = in_batch}}};
}

ModelSpec layout_spec(std::string_view name, std::string_view model_type) {
  return {.classes = {name},
          .model_types = {{model_type}},
          .summary = "A resize without antialiasing",
          .defaults = {R"({"size": {"height": 800, "width": 800}, "resample": 3, "image_mean": 0, "image_std": 1})"},
          .read = read_layout,
          .only_torchvision = true,
          .stock = {.pads = Pads::if_do_pad}};
}

}  // namespace

std::vector<ModelSpec> paddle_specs() {
  return {layout_spec("PPDocLayoutV2", "pp_doclayout_v2"),
          layout_spec("PPDocLayoutV3", "pp_doclayout_v3"),
          {.classes = {"PPOCRV6SmallRec"},
           .model_types = {{"pp_ocrv6_small_rec"}, {"pp_ocrv6_tiny_rec"}},
           .summary = "A line of text at a fixed height, without antialiasing, in BGR",
           .defaults = {R"({"size": {"height": 48, "width": 320}, "resample": 2, "max_image_width": 3200,
                            "do_pad": true, "pad_size": {"height": 48, "width": 320}})",
                        kHalfStatistics},
           .read = read_text_line,
           .only_torchvision = true,
           .stock = {.pads = Pads::always, .attribute_settings = {"size", "max_image_width"}}}};
}

}  // namespace tilefeed::detail
