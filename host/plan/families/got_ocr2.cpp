// InternVL and GOT-OCR2: the closest grid and a thumbnail, or with `crop_to_patches` off, one resize.
#include "config/registry.hpp"
#include "plan/families/closest_grid.hpp"
#include "plan/families/resize_step.hpp"

namespace tilefeed::detail {
namespace {

class GotOcr2 final : public Family {
 public:
  GotOcr2(const ResizeStep& step, std::optional<ClosestGrid> tiling, int tokens_per_tile)
      : step_(step), tiling_(std::move(tiling)), tokens_per_tile_(tokens_per_tile) {}

  [[nodiscard]] Geometry geometry(Size source, Match match) const override {
    if (tiling_) return tiling_->geometry(source, match, tokens_per_tile_);
    Canvas canvas = whole(kSource, source);
    step_.apply(canvas, match);
    return {.canvases = {canvas},
            .frames = {Frame{}},
            .tile = canvas.size,
            .resized = canvas.size,
            .tokens = tokens_per_tile_};
  }

  [[nodiscard]] std::vector<SideOutput> side_outputs(std::span<const ImageInfo> images) const override {
    return {per_image("num_patches", images, [](const ImageInfo& image) { return image.tiles; })};
  }

 private:
  ResizeStep step_;
  std::optional<ClosestGrid> tiling_;
  int tokens_per_tile_;
};

std::optional<ClosestGrid> read_tiling(const Config& config) {
  if (!config.flag("crop_to_patches")) return std::nullopt;
  const int most = config.integer("max_patches", 1, kMaxGridTiles);
  if (most == 1 && config.flag("do_resize")) return std::nullopt;
  if (most == 1)
    config.reject("do_resize", "with crop_to_patches on and max_patches 1, transformers' back ends disagree");
  return ClosestGrid(config.extent("size"), config.filter(), config.integer("min_patches", 0, most), most, most);
}

}  // namespace

RecipeData read_got_ocr2(Config& config) {
  config.set_defaults(R"({"size": {"height": 384, "width": 384}, "resample": 3, "crop_to_patches": false,
      "min_patches": 1, "max_patches": 12, "image_seq_length": 256})");
  config.set_defaults(kClipStatistics);
  config.adopt("image_seq_length", "processor.image_seq_length");
  const std::string processor = config.processor_class();
  if (processor == "InternVLProcessor" || processor == "QianfanOCRProcessor") {
    config.impose(R"({"crop_to_patches": true})");
  } else if (processor == "GotOcr2Processor") {
    config.impose(R"({"crop_to_patches": false, "min_patches": 1, "max_patches": 12})");
  } else if (!processor.empty()) {
    config.reject_processor("InternVLProcessor, QianfanOCRProcessor or GotOcr2Processor");
  }
  const ResizeStep step(config, BareSize::square);
  std::optional<ClosestGrid> tiling = read_tiling(config);
  const bool ragged = !tiling && !step.is_fixed();
  return {.family = std::make_shared<GotOcr2>(step, std::move(tiling), config.integer("image_seq_length")),
          .patch_size = read_tower_patch(config),
          .batching = {.ragged = ragged}};
}

}  // namespace tilefeed::detail
