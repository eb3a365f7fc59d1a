// Classes that take only some of the base class's steps, such as BEiT, SegFormer and LayoutLM. They ignore the
// settings of the other steps, and a few put blue first.
#include <fmt/format.h>

#include <algorithm>

#include "models/one_view.hpp"
#include "models/spec.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

/// For a step of the values that the class lacks. The registry would otherwise add it.
void switch_off(Config& config, std::string_view key) {
  config.impose(fmt::format(R"({{"{}": false}})", key));
  if (config.flag(key)) config.reject(key, "this class has no such step");
}

RecipeData read_resize(Config& config) { return OneView(config, BareSize::square).recipe(read_tower_patch(config)); }

template <BareSize kBare>
RecipeData read_resize_and_crop(Config& config) {
  return OneView(config, kBare).read_crop(config).recipe(read_tower_patch(config));
}

RecipeData read_layoutlmv2(Config& config) {
  switch_off(config, "do_rescale");
  switch_off(config, "do_normalize");
  return OneView(config, BareSize::square).recipe(0, {.reversed = true});
}

RecipeData read_layoutlmv3(Config& config) {
  if (config.flag("do_center_crop") && config.match() != Match::torchvision) {
    config.reject("do_center_crop", "transformers' Pillow processor fails on it; match torchvision instead");
  }
  return read_resize_and_crop<BareSize::square>(config);
}

/// The model's `patch_size` is of its feature maps, and not of the image.
RecipeData read_mobilevit(Config& config) {
  switch_off(config, "do_normalize");
  const TileOrder order{.reversed = config.flag("do_flip_channel_order")};
  return OneView(config, BareSize::shortest_edge).read_crop(config).recipe(0, order);
}

RecipeData read_superpoint(Config& config) {
  if (config.flag("do_grayscale")) config.lack("do_grayscale", "tilefeed does not mix channels, so it must be off");
  switch_off(config, "do_normalize");
  return OneView(config, BareSize::shortest_edge).recipe(0);
}

RecipeData read_flava(Config& config) {
  config.adopt("patch_size", "model.image_config.patch_size");
  return read_resize_and_crop<BareSize::square>(config);
}

/// The images of a sample are the frames of one clip.
RecipeData read_videomae(Config& config) {
  RecipeData recipe = read_resize_and_crop<BareSize::shortest_edge>(config);
  recipe.tensors.front().reshape = stack_samples("clips", "frames");
  return recipe;
}

constexpr std::string_view kLayoutLm = R"({"size": {"height": 224, "width": 224}, "resample": 2, "apply_ocr": true})";

}  // namespace

std::vector<ModelSpec> selected_steps_specs() {
  const StockClass with_ocr{.left_to_stock = {"apply_ocr"}};
  return {
      {.classes = {"Beit"},
       .model_types = {{"beit"}, {"data2vec-vision"}},
       .summary = kOneResize,
       .defaults = {R"({"do_center_crop": false})", kSquare224, kCrop224, kHalfStatistics},
       .read = read_resize_and_crop<BareSize::square>},
      {.classes = {"Segformer"},
       .model_types = {{"segformer"}, {"upernet"}},
       .summary = kOneResize,
       .defaults = {R"({"size": {"height": 512, "width": 512}, "resample": 2})", kImageNetStatistics},
       .read = read_resize},
      {.classes = {"LayoutLMv3"},
       .model_types = {{"layoutlmv3"}, {"udop"}},
       .summary = kOneResize,
       .defaults = {kLayoutLm, kHalfStatistics},
       .read = read_layoutlmv3,
       .stock = with_ocr},
      {.classes = {"LayoutLMv2"},
       .model_types = {{"layoutlmv2"}, {"layoutxlm"}},
       .summary = "One resize, to bytes with blue first",
       .defaults = {kLayoutLm},
       .read = read_layoutlmv2,
       .float_images = {.with_pillow = false},
       .stock = with_ocr},
      {.classes = {"MobileNetV2"},
       .model_types = {{"mobilenet_v2"}},
       .summary = kResizeAndCrop,
       .defaults = {R"({"size": {"shortest_edge": 256}, "resample": 2})", kCrop224, kHalfStatistics},
       .read = read_resize_and_crop<BareSize::shortest_edge>},
      {.classes = {"MobileViT"},
       .model_types = {{"mobilevit"}, {"mobilevitv2"}},
       .summary = "One resize and a centre crop, with blue first",
       .defaults = {R"({"crop_size": {"height": 256, "width": 256}, "do_flip_channel_order": true})", kCrop224},
       .read = read_mobilevit},
      {.classes = {"SuperPoint"},
       .model_types = {{"superpoint"}},
       .summary = kOneResize,
       .defaults = {R"({"size": {"height": 480, "width": 640}, "resample": 2})"},
       .read = read_superpoint},
      {.classes = {"Flava"},
       .model_types = {{"flava"}},
       .summary = kResizeAndCrop,
       .defaults = {kSquare224, kCrop224, kClipStatistics},
       .read = read_flava,
       .stock = {.left_to_stock = {"return_image_mask", "return_codebook_pixels"}}},
      {.classes = {"VideoMAE"},
       .model_types = {{"timesformer"}, {"videomae"}},
       .summary = "One resize and a centre crop of each frame of a clip",
       .defaults = {R"({"resample": 2})", kCrop224, kHalfStatistics},
       .read = read_videomae,
       .stock = {.outputs = {{"pixel_values", Form::tiles_by_sample}}}},
      {.classes = {"SegGpt"},
       .model_types = {{"seggpt"}},
       .summary = kOneResize,
       .defaults = {R"({"size": {"height": 448, "width": 448}, "resample": 3})", kImageNetStatistics},
       .read = read_resize,
       .stock = {.converts_to_rgb = false}},
  };
}

}  // namespace tilefeed::detail
