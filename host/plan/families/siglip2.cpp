// SigLIP2 NaFlex: the largest size that keeps the aspect ratio within a budget of patches.
#include <algorithm>
#include <cmath>

#include "config/registry.hpp"
#include "plan/error.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kMaxPatches = 1 << 20;

/// transformers' bisection, step for step: the result depends on where it stops.
Size fit_patches(Size size, int patch, int max_patches) {
  constexpr double kPrecision = 1e-5;
  const auto patches_along = [patch](int side, double scale) { return std::max(1.0, std::ceil(side * scale / patch)); };
  double low = kPrecision / 10;
  double high = 100;
  while (high - low >= kPrecision) {
    const double scale = (low + high) / 2;
    (patches_along(size.width, scale) * patches_along(size.height, scale) <= max_patches ? low : high) = scale;
  }
  return {static_cast<int>(patches_along(size.width, low)) * patch,
          static_cast<int>(patches_along(size.height, low)) * patch};
}

struct Siglip2Settings {
  int patch = 0;
  int max_patches = 0;
  std::optional<Filter> filter;  ///< Nothing for no resize.
};

class Siglip2 final : public Family {
 public:
  explicit Siglip2(const Siglip2Settings& settings) : settings_(settings) {}

  [[nodiscard]] Geometry geometry(Size source, Match match) const override {
    const int patch = settings_.patch;
    Canvas canvas = whole(kSource, source);
    if (settings_.filter) resize(canvas, fit_patches(source, patch, settings_.max_patches), *settings_.filter, match);
    const Size size = canvas.size;
    if (size.width % patch != 0 || size.height % patch != 0) {
      refuse("with do_resize off, each side must be a multiple of {}", patch);
    }
    return {.canvases = {canvas},
            .frames = {Frame{}},
            .tile = size,
            .resized = size,
            .tokens = std::int64_t{size.width / patch} * (size.height / patch)};
  }

  [[nodiscard]] std::vector<SideOutput> side_outputs(std::span<const ImageInfo> images) const override {
    return {per_image("spatial_shapes", images, [patch = settings_.patch](const ImageInfo& image) {
      return std::array{image.resized.height / patch, image.resized.width / patch};
    })};
  }

 private:
  Siglip2Settings settings_;
};

}  // namespace

RecipeData read_siglip2(Config& config) {
  config.set_defaults(
      R"({"resample": 2, "patch_size": 16, "max_num_patches": 256, "image_mean": 0.5, "image_std": 0.5})");
  if (const std::string processor = config.processor_class(); processor == "Siglip2Processor") {
    config.impose(R"({"patch_size": 16, "max_num_patches": 256})");
  } else if (!processor.empty()) {
    config.reject_processor("Siglip2Processor");
  }
  Siglip2Settings settings{.patch = config.integer("patch_size", 1, kMaxPatch),
                           .max_patches = config.integer("max_num_patches", 1, kMaxPatches)};
  if (config.flag("do_resize")) settings.filter = config.filter();
  return {.family = std::make_shared<Siglip2>(settings),
          .patch_size = settings.patch,
          .native_order = {.patch = settings.patch, .interleaved = true},
          .batching = {
              .padding = Padding::patches, .mask = Mask::patches, .max_patches = settings.max_patches, .ragged = true}};
}

}  // namespace tilefeed::detail
