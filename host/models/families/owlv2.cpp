// OWLv2, which imitates scikit-image: the image on a black square, a Gaussian blur, and a bilinear resize of floats.
#include <algorithm>
#include <cmath>

#include "models/float_steps.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

Canvas resized_by_scipy(Canvas canvas, Floats floats, Size target, bool blurs) {
  if (target.height == 1 || target.height == 3)
    lack("the Pillow processor takes a height of {} for the channels", target.height);
  const auto add_blur = [&](Axis axis, double in, int out) {
    const double sigma = (in / out - 1) / 2;
    if (const auto radius = static_cast<int>(4 * sigma + 0.5); blurs && radius > 0)
      floats.blurs.push_back({axis, radius, sigma});
  };
  add_blur(Axis::y, canvas.size.height, target.height);
  add_blur(Axis::x, canvas.size.width, target.width);
  canvas.floats = floats;
  resize_at_once(canvas, target, Arithmetic::scipy_zoom);
  return canvas;
}

/// The blur has torchvision's weights, but not its roundings.
Canvas resized_by_torchvision(const Canvas& canvas, const TorchStep& step, Size target, const Acceptance& acceptance) {
  const auto blur = [](Axis axis, int in, int out) {
    const float sigma = (static_cast<float>(in) / static_cast<float>(out) - 1) / 2;
    return Blur{axis, static_cast<int>(std::ceil(3 * sigma)), sigma};
  };
  // The class gives the height's blur to the width, and the other way round.
  const Blur across = blur(Axis::x, canvas.size.height, target.height);
  const Blur down = blur(Axis::y, canvas.size.width, target.width);
  Canvas result = step.of(canvas, target);
  if (across.sigma <= 0 || down.sigma <= 0 || !result.floats) return result;
  acceptance.require("torchvision's blur before a reduction gives other bits with AVX2 than with AVX-512");
  result.floats->blurs = {down, across};
  return result;
}

RecipeData read_owlv2(Config& config) {
  const bool pads = config.flag("do_pad");
  const auto square = [pads](Size source) {
    const int side = std::max(source.width, source.height);
    return pads ? window_of(kSource, source, {0, 0, side, side}) : whole(kSource, source);
  };
  const int patch = read_tower_patch(config);
  if (!config.flag("do_resize")) {
    if (config.match() == Match::torchvision) config.reject("do_resize", "torchvision's class needs it");
    return OneView([square](Size source, Match) { return square(source); }, false).recipe(patch);
  }
  const Size target = config.extent("size");
  const Acceptance acceptance(config);
  std::optional<Floats> floats = read_rescaled_floats(config);
  if (!floats && config.flag("float_pixels")) floats = Floats{};
  const auto step = config.match() == Match::torchvision
                        ? std::optional(TorchStep(config, TorchResize{.antialias = false}, floats))
                        : std::nullopt;
  // The Pillow processor passes `resample` where it means to switch the blur on.
  const bool blurs = config.is_set("resample") && config.filter() != Filter::nearest;
  const auto first = [=](Size source, Match) {
    if (!floats) lack_floats();
    return step ? resized_by_torchvision(square(source), *step, target, acceptance)
                : resized_by_scipy(square(source), *floats, target, blurs);
  };
  return OneView(first, true).recipe(patch);
}

}  // namespace

std::vector<ModelSpec> owlv2_specs() {
  return {{.classes = {"Owlv2"},
           .model_types = {{"owlv2"}},
           .summary = "The image on a black square, blurred and resized as floats",
           .defaults = {R"({"size": {"height": 960, "width": 960}, "resample": 2, "do_pad": true})", kClipStatistics},
           .read = read_owlv2,
           .float_images = {.with_pillow = false}}};
}

}  // namespace tilefeed::detail
