// Gemma 3: the whole image, then with pan and scan, crops along its long side. Each is resized on its own.
#include <algorithm>
#include <cmath>

#include "models/resize_step.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kMaxCrops = 1024;

struct PanAndScan {
  int min_crop_size = 0;
  int max_crops = 0;
  double min_ratio = 0;

  [[nodiscard]] std::vector<Rect> crops(Size source) const {
    const int long_side = std::max(source.width, source.height);
    const int short_side = std::min(source.width, source.height);
    const double ratio = static_cast<double>(long_side) / short_side;
    if (ratio < min_ratio) return {};
    const int by_shape = static_cast<int>(std::floor(ratio + 0.5));
    const int count = std::min(std::max(std::min(by_shape, long_side / min_crop_size), 2), max_crops);
    const int length = ceil_div(long_side, count);
    if (std::min(length, short_side) < min_crop_size) return {};
    if ((count - 1) * length >= long_side) lack("the last of its {} crops of {} pixels would be empty", count, length);

    std::vector<Rect> windows;
    for (int first = 0; first < long_side; first += length) {
      const int kept = std::min(length, long_side - first);
      windows.push_back(source.width >= source.height ? Rect{first, 0, kept, short_side}
                                                      : Rect{0, first, short_side, kept});
    }
    return windows;
  }
};

Geometry resize_windows(Size source, const std::vector<Rect>& windows, const ResizeStep& step, Match match) {
  Geometry result;
  for (const Rect& window : windows) {
    result.grids.push_back({.canvas = static_cast<int>(result.canvases.size())});
    Canvas& canvas = result.canvases.emplace_back(whole(kSource, source));
    crop(canvas, window);
    step.apply(canvas, match);
  }
  result.tile = result.resized = result.canvases.front().size;
  return result;
}

RecipeData read_gemma3(Config& config) {
  config.adopt("image_seq_length", "processor.image_seq_length");
  if (const std::string processor = config.processor_class(); processor == "Gemma3Processor") {
    config.impose(R"({"do_pan_and_scan": false, "pan_and_scan_min_crop_size": 256, "pan_and_scan_max_num_crops": 4,
        "pan_and_scan_min_ratio_to_activate": 1.2})");
  } else if (processor == "ShieldGemma2Processor") {
    config.impose(R"({"do_pan_and_scan": false})");
  } else if (!processor.empty()) {
    config.reject_processor("Gemma3Processor or ShieldGemma2Processor");
  }

  const ResizeStep step(config, BareSize::square);
  std::optional<PanAndScan> pan_and_scan;
  if (config.flag("do_pan_and_scan")) {
    if (!step.is_fixed()) config.lack("do_pan_and_scan", "it needs do_resize, and a size with a height and a width");
    pan_and_scan = PanAndScan{config.integer("pan_and_scan_min_crop_size"),
                              config.integer("pan_and_scan_max_num_crops", 1, kMaxCrops),
                              config.number("pan_and_scan_min_ratio_to_activate")};
  }
  const auto geometry = [=, tokens_per_tile = config.integer("image_seq_length")](Size source, Match match) {
    std::vector<Rect> windows = pan_and_scan ? pan_and_scan->crops(source) : std::vector<Rect>{};
    windows.insert(windows.begin(), {0, 0, source.width, source.height});
    Geometry result = resize_windows(source, windows, step, match);
    result.tokens = std::ssize(windows) * tokens_per_tile;
    return result;
  };
  const auto side_outputs = [](const PlanData& plan) {
    return std::vector{per_image("num_crops", plan, [](const ImageInfo& image) { return image.tiles - 1; })};
  };
  return {.tensors = {{.geometry = geometry, .batching = {.ragged = !step.is_fixed()}}},
          .side_outputs = side_outputs,
          .patch_size = read_tower_patch(config)};
}

}  // namespace

std::vector<ModelSpec> gemma3_specs() {
  return {
      {.classes = {"Gemma3"},
       .model_types = {{"gemma3", "Gemma3Processor"}},
       .summary = "The whole image, then with pan and scan, crops along its long side",
       .defaults = {R"({"size": {"height": 224, "width": 224}, "resample": 2, "image_seq_length": 256,
                            "do_pan_and_scan": null, "pan_and_scan_min_crop_size": null,
                            "pan_and_scan_max_num_crops": null, "pan_and_scan_min_ratio_to_activate": null})",
                    kHalfStatistics},
       .presets = {{"gemma3", "Gemma 3", R"({"processor_class": "Gemma3Processor", "size": 896, "patch_size": 14})"}},
       .read = read_gemma3,
       .float_images = {.with_pillow = false},
       .stock = {.outputs = {{"pixel_values", Form::tiles}, {"num_crops", Form::numbers}}}}};
}

}  // namespace tilefeed::detail
