// Emu3, Video-LLaVA and ViViT, whose classes are older than transformers' two kinds of processor.
#include "models/area_step.hpp"
#include "models/one_view.hpp"
#include "models/spec.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

/// It takes its bounds from `min_pixels` and `max_pixels`, whatever `size` says. Each row of tokens ends with a
/// separator.
RecipeData read_emu3(Config& config) {
  const int factor = config.integer("spatial_factor", 1, kMaxPatch);
  const AreaStep step{factor, {config.integer("min_pixels", 1, kMaxArea), config.integer("max_pixels", 1, kMaxArea)}};
  const auto filter = config.flag("do_resize") ? std::optional(config.filter()) : std::nullopt;
  const auto geometry = [=](Size source, Match match) {
    const Size size = filter ? step.fit(within_aspect_ratio(sides_of(source))) : source;
    return one_tile(resized_source(source, size, filter.value_or(Filter{}), match),
                    std::int64_t{size.height / factor} * (size.width / factor + 1));
  };
  const auto sizes = [](const PlanData& plan) {
    return std::vector{per_image("image_sizes", plan, [](const ImageInfo& image) {
      return std::array{image.resized.height, image.resized.width};
    })};
  };
  return {.tensors = {{.geometry = geometry, .batching = {.padding = Padding::largest_tile, .ragged = true}}},
          .side_outputs = sizes,
          .patch_size = factor};
}

/// These classes ignore a `longest_edge`, and have no `max_height`.
OneView read_legacy_view(const Config& config) {
  if (!config.flag("do_resize")) return OneView().read_crop(config);
  const SizeDict size = config.size("size", BareSize::shortest_edge);
  if (size.shortest_edge == 0 && size.width == 0)
    config.reject("size", "it must give shortest_edge, or height and width");
  const auto target = [size](Size source) {
    return size.width != 0 ? Size{size.width, size.height} : with_edges(source, size.shortest_edge, 0);
  };
  return OneView(config, target, size.width != 0).read_crop(config);
}

RecipeData read_video_llava(Config& config) {
  config.adopt("patch_size", "processor.patch_size");
  RecipeData recipe = read_legacy_view(config).recipe(read_tower_patch(config));
  if (config.flag("return_legacy_image_output")) recipe.tensors.front().name = "pixel_values_images";
  return recipe;
}

/// The images of a sample are the frames of one clip.
RecipeData read_vivit(Config& config) {
  RecipeData recipe = read_legacy_view(config).recipe(0);
  recipe.tensors.front().reshape = stack_samples("clips", "frames");
  if (!config.flag("offset")) return recipe;
  if (!config.flag("do_rescale")) config.reject("offset", "it needs do_rescale");
  recipe.tensors.front().own_values = [](const Normalization& stated, DType dtype) {
    Normalization nearest = stated;
    for (float& mean : nearest.mean) mean += 1;
    return make_values(nearest, dtype, [&](int channel, int byte) {
      return (static_cast<float>(byte * stated.rescale) - 1 - stated.mean[channel]) / stated.std[channel];
    });
  };
  return recipe;
}

}  // namespace

std::vector<ModelSpec> legacy_specs() {
  return {{.classes = {"Emu3"},
           .model_types = {{"emu3"}},
           .summary = "Whole patches, within bounds on the area",
           .defaults = {R"({"min_pixels": 262144, "max_pixels": 1048576, "spatial_factor": 8, "resample": 3})",
                        kClipStatistics},
           .read = read_emu3,
           .is_legacy = true,
           .stock = {.outputs = {{"pixel_values", Form::array, Form::tiles}, {"image_sizes", Form::tuples}},
                     .pads = Pads::if_do_pad,
                     .attribute_settings = {"min_pixels", "max_pixels", "spatial_factor"}}},
          {.classes = {"VideoLlava"},
           .model_types = {{"video_llava"}},
           .summary = kResizeAndCrop,
           .defaults = {R"({"return_legacy_image_output": true, "patch_size": 14})", kCrop224, kClipStatistics},
           .read = read_video_llava,
           .is_legacy = true,
           .stock = {.outputs = {{"pixel_values_images", Form::tiles}, {"pixel_values", Form::tiles}}}},
          {.classes = {"Vivit"},
           .model_types = {{"vivit"}},
           .summary = "One resize and a centre crop of each frame of a clip, and an offset of -1",
           .defaults = {R"({"size": {"shortest_edge": 256}, "resample": 2, "rescale_factor": 0.00784313725490196,
                            "offset": true})",
                        kCrop224, kHalfStatistics},
           .read = read_vivit,
           .is_legacy = true,
           .stock = {.outputs = {{"pixel_values", Form::tiles_by_sample}}, .converts_to_rgb = false}}};
}

}  // namespace tilefeed::detail
