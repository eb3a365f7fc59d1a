// ZoeDepth: a mirrored border against artefacts at the edges, and one resize of floats with the corners aligned.
#include <cmath>

#include "models/float_steps.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

Canvas with_mirrored_border(Size source, Match match) {
  const auto border = [](int side) { return static_cast<int>(std::sqrt(side / 2.0) * 3); };
  const int across = border(source.width);
  const int down = border(source.height);
  if (match == Match::torchvision && (across >= source.width || down >= source.height)) {
    refuse("torchvision cannot mirror a border of {}x{}, since each side must be longer than its border", across, down);
  }
  Canvas canvas = mirrored_source(source, {source.width + 2 * across, source.height + 2 * down});
  canvas.inset = {
      .window = {-across, -down, canvas.size.width, canvas.size.height}, .mirrored = true, .skips_edge = true};
  return canvas;
}

std::function<Canvas(Canvas)> read_zoedepth_resize(const Config& config) {
  if (!config.flag("do_resize")) return std::identity{};
  const Filter filter = config.filter();
  if (filter != Filter::bilinear && filter != Filter::bicubic)
    config.reject("resample", "it must be 2 (bilinear) or 3 (bicubic)");
  const double multiple = config.number("ensure_multiple_of");
  if (multiple < 1e-6 || multiple > kMaxSide) config.reject("ensure_multiple_of", "it must be from 1e-6 to 2^24");
  const auto step =
      TorchStep::after_rescale(config, TorchResize{.filter = filter, .antialias = false, .aligns_corners = true});
  return [=, size = config.extent("size"), keeps_shape = config.flag("keep_aspect_ratio"),
          squeezes = config.match() != Match::torchvision](const Canvas& canvas) {
    const Size target = nearest_multiples(canvas.size, size, keeps_shape, multiple);
    if (squeezes && std::min(target.width, target.height) == 1) {
      lack("it would be resized to {}x{}, and the Pillow processor drops a dimension of 1", target.width,
           target.height);
    }
    return step.of(canvas, target);
  };
}

RecipeData read_zoedepth(Config& config) {
  const auto first = [resized = read_zoedepth_resize(config), pads = config.flag("do_pad")](Size source, Match match) {
    return resized(pads ? with_mirrored_border(source, match) : whole(kSource, source));
  };
  RecipeData recipe = OneView(first, false).recipe(0);
  if (config.match() == Match::torchvision) recipe.tensors.front().own_values = unfolded_values;
  return recipe;
}

}  // namespace

std::vector<ModelSpec> zoedepth_specs() {
  return {{.classes = {"ZoeDepth"},
           .model_types = {{"zoedepth"}},
           .summary = "A mirrored border, and one resize of floats with the corners aligned",
           .defaults = {R"({"size": {"height": 384, "width": 512}, "resample": 2, "do_pad": true,
                            "keep_aspect_ratio": true, "ensure_multiple_of": 0.03125})",
                        kHalfStatistics},
           .read = read_zoedepth,
           .float_images = {.with_pillow = false}}};
}

}  // namespace tilefeed::detail
