// Gemma 3: the whole image, then with pan and scan, crops along its long side. Each is resized on its own.
#include <algorithm>
#include <cmath>

#include "config/registry.hpp"
#include "plan/error.hpp"
#include "plan/families/resize_step.hpp"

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
    if ((count - 1) * length >= long_side)
      refuse("the last of its {} crops of {} pixels would be empty", count, length);

    std::vector<Rect> windows;
    for (int first = 0; first < long_side; first += length) {
      const int kept = std::min(length, long_side - first);
      windows.push_back(source.width >= source.height ? Rect{first, 0, kept, short_side}
                                                      : Rect{0, first, short_side, kept});
    }
    return windows;
  }
};

class Gemma3 final : public Family {
 public:
  Gemma3(const ResizeStep& step, std::optional<PanAndScan> pan_and_scan, int tokens_per_tile)
      : step_(step), pan_and_scan_(pan_and_scan), tokens_per_tile_(tokens_per_tile) {}

  [[nodiscard]] Geometry geometry(Size source, Match match) const override {
    std::vector<Rect> windows = pan_and_scan_ ? pan_and_scan_->crops(source) : std::vector<Rect>{};
    windows.insert(windows.begin(), {0, 0, source.width, source.height});
    Geometry result{.tokens = std::ssize(windows) * tokens_per_tile_};
    for (const Rect& window : windows) {
      result.frames.push_back({.canvas = static_cast<int>(result.canvases.size())});
      Canvas& canvas = result.canvases.emplace_back(whole(kSource, source));
      crop(canvas, window);
      step_.apply(canvas, match);
    }
    result.tile = result.resized = result.canvases.front().size;
    return result;
  }

  [[nodiscard]] std::vector<SideOutput> side_outputs(std::span<const ImageInfo> images) const override {
    return {per_image("num_crops", images, [](const ImageInfo& image) { return image.tiles - 1; })};
  }

 private:
  ResizeStep step_;
  std::optional<PanAndScan> pan_and_scan_;
  int tokens_per_tile_;
};

}  // namespace

RecipeData read_gemma3(Config& config) {
  config.set_defaults(R"({"size": {"height": 224, "width": 224}, "resample": 2, "image_mean": 0.5, "image_std": 0.5,
      "do_pan_and_scan": null, "pan_and_scan_min_crop_size": null, "pan_and_scan_max_num_crops": null,
      "pan_and_scan_min_ratio_to_activate": null, "image_seq_length": 256})");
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
    if (!step.is_fixed()) config.reject("do_pan_and_scan", "it needs do_resize, and a size with a height and a width");
    pan_and_scan = PanAndScan{config.integer("pan_and_scan_min_crop_size"),
                              config.integer("pan_and_scan_max_num_crops", 1, kMaxCrops),
                              config.number("pan_and_scan_min_ratio_to_activate")};
  }
  return {.family = std::make_shared<Gemma3>(step, pan_and_scan, config.integer("image_seq_length")),
          .patch_size = read_tower_patch(config),
          .batching = {.ragged = !step.is_fixed()}};
}

}  // namespace tilefeed::detail
