// InternVL and GOT-OCR2: the closest grid and a thumbnail, or with `crop_to_patches` off, one resize.
#include "models/resize_step.hpp"
#include "models/spec.hpp"
#include "plan/closest_grid.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

std::optional<ClosestGrid> read_tiling(const Config& config) {
  if (!config.flag("crop_to_patches")) return std::nullopt;
  const int most = config.integer("max_patches", 1, kMaxGridTiles);
  if (most == 1 && config.flag("do_resize")) return std::nullopt;
  if (most == 1)
    config.lack("do_resize", "with crop_to_patches on and max_patches 1, transformers' back ends disagree");
  return ClosestGrid(config.extent("size"), config.filter(), config.integer("min_patches", 0, most), most, most);
}

RecipeData read_got_ocr2(Config& config) {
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
  const std::optional<ClosestGrid> tiling = read_tiling(config);
  const auto geometry = [=, tokens_per_tile = config.integer("image_seq_length")](Size source, Match match) {
    return tiling ? tiling->geometry(source, match, tokens_per_tile)
                  : one_tile(step.of(source, match), tokens_per_tile);
  };
  const auto side_outputs = [](const PlanData& plan) { return std::vector{tiles_per_image("num_patches", plan)}; };
  return {.tensors = {{.geometry = geometry, .batching = {.ragged = !tiling && !step.is_fixed()}}},
          .side_outputs = side_outputs,
          .patch_size = read_tower_patch(config)};
}

}  // namespace

std::vector<ModelSpec> got_ocr2_specs() {
  return {{.classes = {"GotOcr2"},
           .model_types = {{"got_ocr2", "GotOcr2Processor"}, {"internvl", "InternVLProcessor"}},
           .summary = "The grid closest in shape, then a thumbnail; or one resize",
           .defaults = {R"({"size": {"height": 384, "width": 384}, "resample": 3, "crop_to_patches": false,
                            "min_patches": 1, "max_patches": 12, "image_seq_length": 256})",
                        kClipStatistics},
           .presets = {{"internvl", "InternVL3 (the -hf checkpoints)",
                        R"({"processor_class": "InternVLProcessor", "size": 448, "patch_size": 14,
                            "image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]})"},
                       {"got-ocr2", "GOT-OCR2",
                        R"({"processor_class": "GotOcr2Processor", "size": 1024, "patch_size": 16})"}},
           .read = read_got_ocr2,
           .stock = {.outputs = {{"pixel_values", Form::tiles}, {"num_patches", Form::numbers}}}}};
}

}  // namespace tilefeed::detail
