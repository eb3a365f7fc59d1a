// Classes whose images keep a size of their own, in whole patches, and are padded to the batch's largest. Pixtral
// shrinks to fit a box if need be, and rounds each side up. Apertus resizes as Qwen2-VL does.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/area_step.hpp"
#include "models/one_view.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

constexpr Batching kBatching{.padding = Padding::largest_tile, .ragged = true};

struct PixtralSettings {
  std::optional<Size> box;  ///< Nothing for no resize.
  Size multiple;            ///< Each side becomes a multiple of this.
  Size token;               ///< What becomes one token.
  Filter filter = Filter::bicubic;
  std::optional<Size> crop;
};

Size fit_box(Size size, Size box, Size multiple) {
  const double ratio =
      std::max({static_cast<double>(size.height) / box.height, static_cast<double>(size.width) / box.width, 1.0});
  return {round_up(static_cast<int>(size.width / ratio), multiple.width),
          round_up(static_cast<int>(size.height / ratio), multiple.height)};
}

Size resized_size(const PixtralSettings& settings, Size source) {
  return settings.box ? fit_box(source, *settings.box, settings.multiple) : source;
}

/// The size in `image_sizes`, from which the tokens follow. torchvision's processor notes it before the crop.
Size reported_size(const std::optional<Size>& crop, Size resized, Match match) {
  return match == Match::torchvision ? resized : crop.value_or(resized);
}

Geometry pixtral_geometry(const PixtralSettings& settings, Size source, Match match) {
  const Canvas canvas = resized_source(source, resized_size(settings, source), settings.filter, match);
  Geometry geometry = settings.crop ? centre_crop(canvas, *settings.crop, match) : one_tile(canvas);
  const Size size = reported_size(settings.crop, canvas.size, match);
  geometry.tokens = std::int64_t{size.width / settings.token.width} * (size.height / settings.token.height);
  return geometry;
}

/// torchvision's processor pads each crop by what its image lacked before the crop, and then cannot stack them.
void check_crops_stack(const PixtralSettings& settings, const PlanData& plan) {
  const std::vector<Size>& sources = plan.workload.sources;
  for (std::size_t i = 1; plan.padded && i < sources.size(); ++i) {
    if (resized_size(settings, sources[i]) == resized_size(settings, sources[0])) continue;
    lack("images 0 and {} are resized differently, so with do_center_crop torchvision's processor cannot pad them", i);
  }
}

std::vector<SideOutput> pixtral_image_sizes(const std::optional<Size>& crop, const PlanData& plan) {
  return {per_image("image_sizes", plan, [&](const ImageInfo& image) {
    const Size size = reported_size(crop, image.resized, plan.recipe.data().match);
    return std::array{size.height, size.width};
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

RecipeData read_pixtral(Config& config) {
  adopt_processor(config);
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
  if (config.flag("do_center_crop")) settings.crop = config.extent("crop_size");
  TensorRule rule{.geometry = std::bind_front(pixtral_geometry, settings), .batching = kBatching};
  if (settings.crop && config.match() == Match::torchvision) {
    rule.reshape = [settings](std::vector<std::int64_t>&, const PlanData& plan) { check_crops_stack(settings, plan); };
  }
  return {.tensors = {rule},
          .side_outputs = std::bind_front(pixtral_image_sizes, settings.crop),
          .patch_size = patch.width == patch.height ? patch.width : 0};
}

RecipeData read_apertus(Config& config) {
  const int factor = config.integer("spatial_factor", 1, kMaxPatch);
  const auto step =
      config.flag("do_resize") ? std::optional(AreaStep{factor, read_pixels_as_area(config)}) : std::nullopt;
  const auto geometry = [=, filter = step ? config.filter() : Filter{}](Size source, Match match) {
    const Size size = step ? step->fit(within_aspect_ratio(sides_of(source))) : source;
    return one_tile(resized_source(source, size, filter, match), squares_in(size, factor));
  };
  return {.tensors = {{.geometry = geometry, .batching = kBatching}},
          .side_outputs = std::bind_front(pixtral_image_sizes, std::nullopt),
          .patch_size = factor};
}

}  // namespace

std::vector<ModelSpec> pixtral_specs() {
  return {{.classes = {"Pixtral"},
           .model_types = {{"lighton_ocr", "LightOnOcrProcessor"},
                           {"mistral3", "PixtralProcessor"},
                           {"mistral_large4", "PixtralProcessor"},
                           {"pixtral", "PixtralProcessor"}},
           .summary = "Shrinks to the longest edge, then rounds up to whole patches",
           .defaults = {R"({"size": {"longest_edge": 1024}, "resample": 3, "patch_size": 16, "spatial_merge_size": 1})",
                        kClipStatistics},
           .presets = {{"pixtral", "Pixtral 12B"},
                       {"mistral-small", "Mistral Small 3.1",
                        R"({"size": {"longest_edge": 1540}, "patch_size": 14, "spatial_merge_size": 2})"}},
           .read = read_pixtral,
           .stock = {.outputs = {{"pixel_values", Form::array, Form::tiles}, {"image_sizes", Form::tuples}},
                     .pads = Pads::if_do_pad_or_no_such_setting,
                     .processor_settings = {"spatial_merge_size"}}},
          {.classes = {"Apertus1p5"},
           .model_types = {{"apertus1p5"}},
           .summary = "Whole patches, within bounds on the area",
           .defaults = {R"({"size": {"min_pixels": 16384, "max_pixels": 1960000}, "resample": 3,
                            "spatial_factor": 16})",
                        kHalfStatistics},
           .read = read_apertus,
           .only_torchvision = true,
           .stock = {.outputs = {{"pixel_values", Form::array, Form::tiles}, {"image_sizes", Form::numbers}},
                     .pads = Pads::if_do_pad}}};
}

}  // namespace tilefeed::detail
