// SigLIP2 NaFlex: the largest size that keeps the aspect ratio within a budget of patches.
#include <algorithm>
#include <cmath>

#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kMaxSiglip2Patches = 1 << 20;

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

std::vector<SideOutput> siglip2_side_outputs(const PlanData& plan) {
  return {per_image("spatial_shapes", plan, [patch = plan.recipe.data().patch_size](const ImageInfo& image) {
    return std::array{image.resized.height / patch, image.resized.width / patch};
  })};
}

RecipeData read_siglip2(Config& config) {
  if (const std::string processor = config.processor_class(); processor == "Siglip2Processor") {
    config.impose(R"({"patch_size": 16, "max_num_patches": 256})");
  } else if (!processor.empty()) {
    config.reject_processor("Siglip2Processor");
  }
  const int patch = config.integer("patch_size", 1, kMaxPatch);
  const int max_patches = config.integer("max_num_patches", 1, kMaxSiglip2Patches);
  const bool resizes = config.flag("do_resize");
  const auto geometry = [=, filter = resizes ? config.filter() : Filter{}](Size source, Match match) {
    const Size size = resizes ? fit_patches(source, patch, max_patches) : source;
    if (size.width % patch != 0 || size.height % patch != 0) {
      refuse("with do_resize off, each side must be a multiple of {}", patch);
    }
    return one_tile(resized_source(source, size, filter, match), squares_in(size, patch));
  };
  const Batching batching{
      .padding = Padding::patches, .mask = Mask::patches, .max_patches = max_patches, .ragged = true};
  return {.tensors = {{.geometry = geometry, .order = {.patch = patch, .interleaved = true}, .batching = batching}},
          .side_outputs = siglip2_side_outputs,
          .patch_size = patch};
}

}  // namespace

std::vector<ModelSpec> siglip2_specs() {
  return {{.classes = {"Siglip2"},
           .model_types = {{"siglip2", "Siglip2Processor"}},
           .summary = "The largest size within a budget of patches",
           .defaults = {R"({"resample": 2, "patch_size": 16, "max_num_patches": 256})", kHalfStatistics},
           .presets = {{"siglip2-naflex", "SigLIP2 NaFlex"}},
           .read = read_siglip2,
           .stock = {.outputs = {{"pixel_values", Form::arrays},
                                 {"pixel_attention_mask", Form::arrays},
                                 {"spatial_shapes", Form::tuples}},
                     .pads = Pads::always}}};
}

}  // namespace tilefeed::detail
