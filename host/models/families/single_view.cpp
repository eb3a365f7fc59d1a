// ViT, TrOCR, SigLIP, DeiT, CLIP and DINOv2: one resize, then perhaps a centre crop. They differ in their defaults.
#include "models/one_view.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

RecipeData read_clip(Config& config) {
  // The side is the class's, whatever `size` says.
  if (config.flag("use_square_size")) config.impose(R"({"size": {"height": 224, "width": 224}})");
  return read_one_view<BareSize::shortest_edge>(config);
}

constexpr std::string_view kResize = "One resize";
constexpr std::string_view kResizeAndCrop = "One resize and a centre crop";
constexpr std::string_view kSquare224 = R"({"size": {"height": 224, "width": 224}, "resample": 3})";
constexpr std::string_view kCrop224 = R"({"size": {"shortest_edge": 224}, "resample": 3, "do_center_crop": true,
                                          "crop_size": {"height": 224, "width": 224}})";

}  // namespace

std::vector<ModelSpec> single_view_specs() {
  const StockClass stock{.pads = Pads::if_do_pad};
  return {
      {.classes = {"ViT"},
       .model_types = {{"trocr"}, {"vit"}, {"vit_mae"}, {"vit_msn"}},
       .summary = kResize,
       .defaults = {R"({"resample": 2})", kSquare224, kHalfStatistics},
       .presets = {{"vit", "ViT-B/16 at 224", R"({"patch_size": 16})"},
                   {"trocr", "TrOCR base and large", R"({"size": 384, "patch_size": 16})"}},
       .read = read_one_view<BareSize::square>,
       .stock = stock},
      {.classes = {"Siglip"},
       .model_types = {{"paligemma"}, {"siglip"}},
       .summary = kResize,
       .defaults = {kSquare224, kHalfStatistics},
       .presets = {{"siglip", "SigLIP base/16 at 224", R"({"patch_size": 16})"},
                   {"siglip-so400m", "SigLIP so400m/14 at 384",
                    R"({"size": {"height": 384, "width": 384}, "patch_size": 14})"}},
       .read = read_one_view<BareSize::shortest_edge>,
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
       .read = read_one_view<BareSize::shortest_edge>,
       .stock = stock},
      {.classes = {"DeiT"},
       .model_types = {{"deit"}},
       .summary = kResizeAndCrop,
       .defaults = {R"({"size": {"height": 256, "width": 256}})", kCrop224, kHalfStatistics},
       .read = read_one_view<BareSize::square>,
       .stock = stock},
  };
}

}  // namespace tilefeed::detail
