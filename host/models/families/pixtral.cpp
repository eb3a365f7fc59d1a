// Pixtral and Mistral Small: shrink to fit a box if need be, and round each side up to whole patches.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

struct PixtralSettings {
  std::optional<Size> box;  ///< Nothing for no resize.
  Size multiple;            ///< Each side becomes a multiple of this.
  Size token;               ///< What becomes one token.
  Filter filter = Filter::bicubic;
};

Size fit_box(Size size, Size box, Size multiple) {
  const double ratio =
      std::max({static_cast<double>(size.height) / box.height, static_cast<double>(size.width) / box.width, 1.0});
  return {round_up(static_cast<int>(size.width / ratio), multiple.width),
          round_up(static_cast<int>(size.height / ratio), multiple.height)};
}

Geometry geometry_of(const PixtralSettings& settings, Size source, Match match) {
  const Size size = settings.box ? fit_box(source, *settings.box, settings.multiple) : source;
  return one_tile(resized_source(source, size, settings.filter, match),
                  std::int64_t{size.width / settings.token.width} * (size.height / settings.token.height));
}

std::vector<SideOutput> side_outputs(const PlanData& plan) {
  return {per_image("image_sizes", plan, [](const ImageInfo& image) {
    return std::array{image.resized.height, image.resized.width};
  })};
}

Size read_box(const Config& config) {
  const SizeDict size = config.size("size");
  if (size.longest_edge != 0) return {size.longest_edge, size.longest_edge};
  if (size.width == 0) config.reject("size", "it must give longest_edge, or height and width");
  return {size.width, size.height};
}

/// PixtralProcessor resizes to whole merged patches, whatever the image config says. LightOnOcrProcessor only counts
/// its tokens in them.
void adopt_processor(Config& config) {
  const std::string processor = config.processor_class();
  if (processor == "LightOnOcrProcessor") {
    const auto setting = [&](const char* key, int usual, int most) {
      return config.is_set(key) ? config.integer(key, 1, most) : usual;
    };
    config.impose(fmt::format(R"({{"token_size": {}}})", setting("processor.patch_size", 14, kMaxPatch) *
                                                             setting("processor.spatial_merge_size", 2, kMaxMerge)));
    return;
  }
  if (!processor.empty() && processor != "PixtralProcessor")
    config.reject_processor("PixtralProcessor or LightOnOcrProcessor");
  // An image config that comes alone does not say what its Processor passes, so it stands for the image processor.
  const bool alone = !config.is_set("processor.processor_class") && !config.is_set("model.model_type");
  if (processor == "PixtralProcessor" && !alone) config.impose(R"({"patch_size": 16})");
  config.adopt("patch_size", "processor.patch_size");
  config.adopt("spatial_merge_size", "processor.spatial_merge_size");
}

RecipeData read(Config& config) {
  adopt_processor(config);
  if (config.flag("do_center_crop")) config.reject("do_center_crop", "a crop is not supported for Pixtral");
  const Size patch = config.extent("patch_size");
  if (std::max(patch.width, patch.height) > kMaxPatch) {
    config.reject("patch_size", fmt::format("it must be {} at most", kMaxPatch));
  }
  const int merge = config.integer("spatial_merge_size", 1, kMaxMerge);
  PixtralSettings settings{.multiple = {patch.width * merge, patch.height * merge}};
  settings.token = config.is_set("token_size") ? config.extent("token_size") : settings.multiple;
  if (config.flag("do_resize")) {
    settings.box = read_box(config);
    settings.filter = config.filter();
  }
  return {.tensors = {{.geometry = std::bind_front(geometry_of, settings),
                       .batching = {.padding = Padding::largest_tile, .ragged = true}}},
          .side_outputs = side_outputs,
          .patch_size = patch.width == patch.height ? patch.width : 0};
}

}  // namespace

std::vector<ModelSpec> pixtral_specs() {
  return {{.classes = {"Pixtral"},
           .model_types = {{"lighton_ocr", "LightOnOcrProcessor"},
                           {"mistral3", "PixtralProcessor"},
                           {"pixtral", "PixtralProcessor"}},
           .summary = "Shrinks to the longest edge, then rounds up to whole patches",
           .defaults = {R"({"size": {"longest_edge": 1024}, "resample": 3, "patch_size": 16, "spatial_merge_size": 1})",
                        kClipStatistics},
           .presets = {{"pixtral", "Pixtral 12B"},
                       {"mistral-small", "Mistral Small 3.1",
                        R"({"size": {"longest_edge": 1540}, "patch_size": 14, "spatial_merge_size": 2})"}},
           .read = read,
           .stock = {.outputs = {{"pixel_values", Form::array, Form::tiles}, {"image_sizes", Form::tuples}},
                     .pads = Pads::if_do_pad_or_no_such_setting,
                     .processor_settings = {"spatial_merge_size"}}}};
}

}  // namespace tilefeed::detail
