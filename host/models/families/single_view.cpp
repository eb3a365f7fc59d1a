// ViT, TrOCR, SigLIP, DeiT, CLIP and DINOv2: one resize, then perhaps a centre crop. They differ in their defaults.
#include <algorithm>

#include "models/resize_step.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

/// Keeps the centre of `canvas`. A side shorter than the crop is centred on black.
Geometry centre_crop(Canvas canvas, Size tile, Match match) {
  const Size resized = canvas.size;
  const Size kept{std::min(resized.width, tile.width), std::min(resized.height, tile.height)};
  crop(canvas, {(resized.width - kept.width) / 2, (resized.height - kept.height) / 2, kept.width, kept.height});
  // Pillow's processors put an odd pixel of black before the image, and torchvision's after it.
  const int odd = match == Match::torchvision ? 0 : 1;
  return {.canvases = {canvas},
          .grids = {{.x = (tile.width - kept.width + odd) / 2, .y = (tile.height - kept.height + odd) / 2}},
          .tile = tile,
          .resized = resized};
}

template <BareSize kBare>
RecipeData read(Config& config) {
  const ResizeStep step(config, kBare);
  const auto crop_size = config.flag("do_center_crop") ? std::optional(config.extent("crop_size")) : std::nullopt;
  const bool pads = config.flag("do_pad");
  if (pads && config.is_set("pad_size")) config.reject("pad_size", "padding to a fixed size is not supported");
  const int patch = read_tower_patch(config);
  const auto geometry = [=](Size source, Match match) {
    const Canvas canvas = step.of(source, match);
    Geometry result = centre_crop(canvas, crop_size.value_or(canvas.size), match);
    result.tokens = squares_in(result.tile, patch);
    return result;
  };
  const Batching batching{.padding = pads ? Padding::largest_tile : Padding::none,
                          .ragged = !crop_size && !step.is_fixed()};
  return {.tensors = {{.geometry = geometry, .batching = batching}}, .patch_size = patch};
}

RecipeData read_clip(Config& config) {
  // The side is the class's, whatever `size` says.
  if (config.flag("use_square_size")) config.impose(R"({"size": {"height": 224, "width": 224}})");
  return read<BareSize::shortest_edge>(config);
}

constexpr std::string_view kResize = "One resize";
constexpr std::string_view kResizeAndCrop = "One resize and a centre crop";
constexpr std::string_view kSquare224 = R"({"size": {"height": 224, "width": 224}, "resample": 3})";
constexpr std::string_view kCrop224 = R"({"size": {"shortest_edge": 224}, "resample": 3, "do_center_crop": true,
                                          "crop_size": {"height": 224, "width": 224}})";

}  // namespace

std::vector<ModelSpec> single_view_specs() {
  const StockClass stock{.pads = Pads::if_do_pad, .crops = true};
  return {
      {.classes = {"ViT"},
       .model_types = {{"trocr"}, {"vit"}, {"vit_mae"}, {"vit_msn"}},
       .summary = kResize,
       .defaults = {R"({"resample": 2})", kSquare224, kHalfStatistics},
       .presets = {{"vit", "ViT-B/16 at 224", R"({"patch_size": 16})"},
                   {"trocr", "TrOCR base and large", R"({"size": 384, "patch_size": 16})"}},
       .read = read<BareSize::square>,
       .stock = stock},
      {.classes = {"Siglip"},
       .model_types = {{"paligemma"}, {"siglip"}},
       .summary = kResize,
       .defaults = {kSquare224, kHalfStatistics},
       .presets = {{"siglip", "SigLIP base/16 at 224", R"({"patch_size": 16})"},
                   {"siglip-so400m", "SigLIP so400m/14 at 384",
                    R"({"size": {"height": 384, "width": 384}, "patch_size": 14})"}},
       .read = read<BareSize::shortest_edge>,
       .stock = stock},
      {.classes = {"CLIP"},
       .model_types = {{"clip"}},
       .summary = kResizeAndCrop,
       .defaults = {kCrop224, kClipStatistics},
       .presets = {{"clip", "CLIP ViT-L/14", R"({"patch_size": 14})"},
                   {"clip-336", "CLIP ViT-L/14 at 336, LLaVA 1.5",
                    R"({"size": 336, "crop_size": 336, "patch_size": 14})"}},
       .read = read_clip,
       .stock = stock},
      {.classes = {"Bit"},
       .model_types = {{"bit"}, {"dinov2"}},
       .summary = kResizeAndCrop,
       .defaults = {kCrop224, kClipStatistics},
       .presets = {{"dinov2", "DINOv2",
                    R"({"size": {"shortest_edge": 256}, "patch_size": 14, "image_mean": [0.485, 0.456, 0.406],
                        "image_std": [0.229, 0.224, 0.225]})"}},
       .read = read<BareSize::shortest_edge>,
       .stock = stock},
      {.classes = {"DeiT"},
       .model_types = {{"deit"}},
       .summary = kResizeAndCrop,
       .defaults = {R"({"size": {"height": 256, "width": 256}})", kCrop224, kHalfStatistics},
       .read = read<BareSize::square>,
       .stock = stock},
  };
}

}  // namespace tilefeed::detail
