// ViT, TrOCR, SigLIP, DeiT, CLIP and DINOv2: one resize, then perhaps a centre crop. They differ in their defaults.
#include <algorithm>

#include "config/registry.hpp"
#include "plan/families/resize_step.hpp"

namespace tilefeed::detail {
namespace {

class SingleView final : public Family {
 public:
  SingleView(const ResizeStep& step, std::optional<Size> crop_size, int patch)
      : step_(step), crop_size_(crop_size), patch_(patch) {}

  [[nodiscard]] Geometry geometry(Size source, Match match) const override {
    Canvas canvas = whole(kSource, source);
    step_.apply(canvas, match);
    const Size resized = canvas.size;
    const Size tile = crop_size_.value_or(resized);
    const Size kept{std::min(resized.width, tile.width), std::min(resized.height, tile.height)};
    crop(canvas, {(resized.width - kept.width) / 2, (resized.height - kept.height) / 2, kept.width, kept.height});

    // A side shorter than the crop is centred on black. The back ends put an odd pixel of it at different ends.
    const int odd = match == Match::torchvision ? 0 : 1;
    return {.canvases = {canvas},
            .frames = {{.x = (tile.width - kept.width + odd) / 2, .y = (tile.height - kept.height + odd) / 2}},
            .tile = tile,
            .resized = resized,
            .tokens = patch_ == 0 ? 0 : std::int64_t{tile.width / patch_} * (tile.height / patch_)};
  }

  [[nodiscard]] std::vector<SideOutput> side_outputs(std::span<const ImageInfo> /*images*/) const override {
    return {};
  }

 private:
  ResizeStep step_;
  std::optional<Size> crop_size_;
  int patch_;
};

RecipeData read_single_view(Config& config, BareSize bare) {
  config.set_defaults(R"({"size": {"height": 224, "width": 224}, "resample": 3, "image_mean": 0.5, "image_std": 0.5})");
  const ResizeStep step(config, bare);
  const auto crop_size = config.flag("do_center_crop") ? std::optional(config.extent("crop_size")) : std::nullopt;
  const bool pads = config.flag("do_pad");
  if (pads && config.is_set("pad_size")) config.reject("pad_size", "padding to a fixed size is not supported");
  const int patch = read_tower_patch(config);
  return {
      .family = std::make_shared<SingleView>(step, crop_size, patch),
      .patch_size = patch,
      .batching = {.padding = pads ? Padding::largest_tile : Padding::none, .ragged = !crop_size && !step.is_fixed()}};
}

}  // namespace

RecipeData read_vit(Config& config) {
  config.set_defaults(R"({"resample": 2})");
  return read_single_view(config, BareSize::square);
}

RecipeData read_siglip(Config& config) { return read_single_view(config, BareSize::shortest_edge); }

RecipeData read_deit(Config& config) {
  config.set_defaults(
      R"({"size": {"height": 256, "width": 256}, "do_center_crop": true, "crop_size": {"height": 224, "width": 224}})");
  return read_single_view(config, BareSize::square);
}

RecipeData read_bit(Config& config) {
  config.set_defaults(R"({"size": {"shortest_edge": 224}, "do_center_crop": true,
      "crop_size": {"height": 224, "width": 224}})");
  config.set_defaults(kClipStatistics);
  return read_single_view(config, BareSize::shortest_edge);
}

RecipeData read_clip(Config& config) {
  // The side is the class's, whatever `size` says.
  if (config.flag("use_square_size")) config.impose(R"({"size": {"height": 224, "width": 224}})");
  return read_bit(config);
}

}  // namespace tilefeed::detail
