// Swin2SR: the image at its own size, mirrored out to the next multiple of the model's window.
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

/// A side that is a multiple already still grows. A `divisor` of 0 means no padding.
Geometry swin2sr_geometry(int divisor, Size source, Match match) {
  if (divisor == 0) return one_tile(whole(kSource, source));
  const Size padded{(source.width / divisor + 1) * divisor, (source.height / divisor + 1) * divisor};
  if (match == Match::torchvision && (padded.width > 2 * source.width || padded.height > 2 * source.height)) {
    refuse("torchvision cannot mirror it out to {}x{}, which is more than twice a side", padded.width, padded.height);
  }
  Geometry result = one_tile(mirrored_source(source, padded));
  result.resized = source;
  return result;
}

RecipeData read_swin2sr(Config& config) {
  config.impose(R"({"do_resize": false, "do_normalize": false})");
  if (config.flag("do_normalize")) config.reject("do_normalize", "this class never normalises");
  if (!config.is_set("size_divisor")) config.adopt("size_divisor", "pad_size");  // The setting's older name.
  config.set_defaults(R"({"size_divisor": 8})");
  const int divisor = config.flag("do_pad") ? config.integer("size_divisor") : 0;
  return {.tensors = {{.geometry = std::bind_front(swin2sr_geometry, divisor), .batching = {.ragged = true}}}};
}

}  // namespace

std::vector<ModelSpec> swin2sr_specs() {
  return {{.classes = {"Swin2SR"},
           .model_types = {{"swin2sr"}},
           .summary = "No resize; the image is mirrored out to the next multiple of `size_divisor`",
           .defaults = {R"({"do_pad": true})"},
           .read = read_swin2sr,
           .float_images = {.with_pillow = false}}};
}

}  // namespace tilefeed::detail
