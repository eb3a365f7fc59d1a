// Pixtral and Mistral Small: shrink to fit a box if need be, and round each side up to whole patches.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "config/registry.hpp"

namespace tilefeed::detail {
namespace {

struct PixtralSettings {
  std::optional<Size> box;  ///< Nothing for no resize.
  Size step;                ///< Each side becomes a multiple of this.
  Size token;               ///< What becomes one token.
  Filter filter = Filter::bicubic;
};

Size fit_box(Size size, Size box, Size step) {
  const double ratio =
      std::max({static_cast<double>(size.height) / box.height, static_cast<double>(size.width) / box.width, 1.0});
  return {round_up(static_cast<int>(size.width / ratio), step.width),
          round_up(static_cast<int>(size.height / ratio), step.height)};
}

class Pixtral final : public Family {
 public:
  explicit Pixtral(const PixtralSettings& settings) : settings_(settings) {}

  [[nodiscard]] Geometry geometry(Size source, Match match) const override {
    Canvas canvas = whole(kSource, source);
    if (settings_.box) resize(canvas, fit_box(source, *settings_.box, settings_.step), settings_.filter, match);
    const Size size = canvas.size;
    return {.canvases = {canvas},
            .frames = {Frame{}},
            .tile = size,
            .resized = size,
            .tokens = std::int64_t{size.width / settings_.token.width} * (size.height / settings_.token.height)};
  }

  [[nodiscard]] std::vector<SideOutput> side_outputs(std::span<const ImageInfo> images) const override {
    return {per_image("image_sizes", images, [](const ImageInfo& image) {
      return std::array{image.resized.height, image.resized.width};
    })};
  }

 private:
  PixtralSettings settings_;
};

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

}  // namespace

RecipeData read_pixtral(Config& config) {
  config.set_defaults(R"({"size": {"longest_edge": 1024}, "resample": 3, "patch_size": 16, "spatial_merge_size": 1})");
  config.set_defaults(kClipStatistics);
  adopt_processor(config);
  if (config.flag("do_center_crop")) config.reject("do_center_crop", "a crop is not supported for Pixtral");
  const Size patch = config.extent("patch_size");
  if (std::max(patch.width, patch.height) > kMaxPatch) {
    config.reject("patch_size", fmt::format("it must be {} at most", kMaxPatch));
  }
  const int merge = config.integer("spatial_merge_size", 1, kMaxMerge);
  PixtralSettings settings{.step = {patch.width * merge, patch.height * merge}};
  settings.token = config.is_set("token_size") ? config.extent("token_size") : settings.step;
  if (config.flag("do_resize")) {
    settings.box = read_box(config);
    settings.filter = config.filter();
  }
  return {.family = std::make_shared<Pixtral>(settings),
          .patch_size = patch.width == patch.height ? patch.width : 0,
          .batching = {.padding = Padding::largest_tile, .ragged = true}};
}

}  // namespace tilefeed::detail
