// Fuyu: reduced to fit a box, and filled to the box's size.
#include <algorithm>
#include <cmath>

#include "models/resize_step.hpp"
#include "models/spec.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

Size reduced_to_fit(Size source, Size box) {
  return source.width <= box.width && source.height <= box.height ? source : fitted_in(source, box);
}

int read_fill(const Config& config) {
  if (config.text("padding_mode") != "constant") config.lack("padding_mode", "only \"constant\" is supported");
  const double value = config.number("padding_value");
  if (value != std::clamp(std::trunc(value), 0.0, 255.0))
    config.lack("padding_value", "it must be a whole number from 0 to 255");
  return static_cast<int>(value);
}

/// The class describes only the first image of each sample.
std::vector<SideOutput> fuyu_side_outputs(const PlanData& plan) {
  std::vector<SideOutput> outputs{
      {"image_unpadded_heights", {0, 1}, {}}, {"image_unpadded_widths", {0, 1}, {}}, {"image_sizes", {0, 2}, {}}};
  auto image = plan.images.begin();
  for (const int images : plan.images_per_sample) {
    if (images == 0) continue;
    outputs[0].values.push_back(image->resized.height);
    outputs[1].values.push_back(image->resized.width);
    outputs[2].values.insert(outputs[2].values.end(), {image->source.height, image->source.width});
    for (SideOutput& output : outputs) ++output.shape.front();
    image += images;
  }
  return outputs;
}

RecipeData read_fuyu(Config& config) {
  const bool resizes = config.flag("do_resize");
  const bool pads = config.flag("do_pad");
  const Size box = resizes || pads ? config.extent("size") : Size{};
  const Size patch = config.extent("patch_size");
  const int fill = pads ? read_fill(config) : 0;
  const auto geometry = [=, filter = config.filter()](Size source, Match match) {
    const Size size = resizes ? reduced_to_fit(source, box) : source;
    const bool fills = pads && (size.width < box.width || size.height < box.height || match == Match::torchvision);
    if (fills && (size.width > box.width || size.height > box.height)) {
      refuse("with do_resize off, it is too large to be padded to {}x{}", box.width, box.height);
    }
    Geometry result =
        one_tile_on(resized_source(source, size, filter, match), fills ? box : size, 0, 0, {fill, fill, fill});
    result.tokens = std::int64_t{ceil_div(size.width, patch.width)} * ceil_div(size.height, patch.height);
    return result;
  };
  return {.tensors = {{.name = "images",
                       .geometry = geometry,
                       .batching = {.ragged = !pads || !resizes},
                       .reshape = stack_samples("samples", "images")}},
          .side_outputs = fuyu_side_outputs,
          .patch_size = patch.width == patch.height ? patch.width : 0};
}

}  // namespace

std::vector<ModelSpec> fuyu_specs() {
  return {{.classes = {"Fuyu"},
           .model_types = {{"fuyu"}},
           .summary = "Reduced to fit a box, and filled to its size",
           .defaults = {R"({"size": {"height": 1080, "width": 1920}, "patch_size": {"height": 30, "width": 30},
                            "resample": 2, "do_pad": true, "padding_value": 1.0, "padding_mode": "constant"})",
                        kHalfStatistics},
           .read = read_fuyu,
           .float_images = {.with_pillow = false},
           .stock = {.outputs = {{"images", Form::tiles_by_sample},
                                 {"image_unpadded_heights", Form::numbers},
                                 {"image_unpadded_widths", Form::numbers},
                                 {"image_scale_factors", Form::scales},
                                 {"image_sizes", Form::tuples}}}}};
}

}  // namespace tilefeed::detail
