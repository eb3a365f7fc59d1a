// Inkling: the image is cut into small tiles whose channels come last. What it leaves of them is the level -1.
#include <algorithm>
#include <cmath>

#include "models/resize_step.hpp"
#include "models/spec.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

Geometry in_tiles(const Canvas& canvas, Size tile, int cols) {
  const int rows = ceil_div(canvas.size.height, tile.height);
  return {.canvases = {canvas},
          .grids = {{.cols = cols, .rows = rows, .unpadded = Rect{0, 0, canvas.size.width, canvas.size.height}}},
          .tile = tile,
          .resized = canvas.size,
          .rows = rows,
          .cols = cols,
          .tokens = std::int64_t{rows} * cols};
}

/// No byte stands for -1, so its normalised value is the padding.
auto read_values(const Config& config) {
  return [normalizes = config.flag("do_normalize")](const Normalization& stated, DType dtype) {
    Values values = make_values(as_torchvision(stated, normalizes), dtype);
    if (dtype == DType::u8) return values;
    for (int c = 0; c < 3; ++c) values.padding[c] = float_to_bits(values.normalization.value(c, -1), dtype);
    return values;
  };
}

struct Rescale {
  double factor = 1;
  std::optional<int> longest;  ///< An image is not enlarged past this.
  Filter filter = Filter::lanczos;

  [[nodiscard]] Canvas of(Size source, Match match) const {
    const int long_side = std::max(source.width, source.height);
    double wanted = long_side * factor;
    if (longest) wanted = std::min<double>(wanted, std::max(*longest, long_side));
    const double ratio = wanted / long_side;
    return resized_source(source, truncated(source.width * ratio + 0.5, source.height * ratio + 0.5), filter, match);
  }
};

Rescale read_rescale(const Config& config) {
  if (!config.is_set("rescale_image_frac")) return {};
  Rescale rescale{.factor = config.number("rescale_image_frac"), .longest = {}, .filter = config.filter()};
  if (rescale.factor <= 0) config.reject("rescale_image_frac", "it must be above 0");
  constexpr std::string_view kLongest = "rescale_image_max_upscaled_long_edge";
  if (config.is_set(kLongest)) rescale.longest = config.integer(kLongest, 0);
  return rescale;
}

RecipeData read_inkling(Config& config) {
  if (config.is_set("do_resize") && !config.flag("do_resize")) config.lack("do_resize", "this class needs it");
  const SizeDict size = config.size("size", BareSize::shortest_edge);
  const int side = size.width;
  if (side == 0 || side != size.height || side > kMaxPatch) {
    config.lack("size", fmt::format("it must give an equal height and width, of {} at most", kMaxPatch));
  }
  // A width that is whole tiles still gets one more column.
  const auto geometry = [side, rescale = read_rescale(config)](Size source, Match match) {
    const Canvas canvas = rescale.of(source, match);
    return in_tiles(canvas, {side, side}, canvas.size.width / side + 1);
  };
  const auto side_outputs = [](const PlanData& plan) { return std::vector{tiles_per_image("num_patches", plan)}; };
  return {.tensors = {{.geometry = geometry,
                       .order = {.patch = side, .interleaved = true, .copies = 2, .copies_first = true},
                       .reshape =
                           [side](std::vector<std::int64_t>& shape, const PlanData&) {
                             shape = {shape.front(), 2, side, side, 3};
                           },
                       .own_values = read_values(config)}},
          .side_outputs = side_outputs};
}

RecipeData read_inkling2(Config& config) {
  const auto geometry = [tile = config.extent("size")](Size source, Match) {
    return in_tiles(whole(kSource, source), tile, ceil_div(source.width, tile.width));
  };
  const auto side_outputs = [](const PlanData& plan) {
    return std::vector{per_image("image_grid_thw", plan, [](const ImageInfo& image) {
      return std::array{1, image.rows, image.cols};
    })};
  };
  return {.tensors = {{.geometry = geometry, .order = {.interleaved = true}, .own_values = read_values(config)}},
          .side_outputs = side_outputs,
          .refuses_blend = true};  // The stock class blends onto a checkerboard.
}

}  // namespace

std::vector<ModelSpec> inkling_specs() {
  return {{.classes = {"Inkling"},
           .model_types = {{"inkling_mm_model"}},
           .summary = "Perhaps a rescale, then small tiles, each twice, with the channels last",
           .defaults = {R"({"size": {"height": 40, "width": 40}, "resample": 1, "do_resize": null,
                            "rescale_image_frac": null, "rescale_image_max_upscaled_long_edge": 2048})",
                        kClipStatistics},
           .read = read_inkling,
           .only_torchvision = true,
           .stock = {.outputs = {{"pixel_values"}, {"num_patches"}}, .keeps_bytes = false}},
          {.classes = {"Inkling2"},
           .model_types = {{"inkling2"}, {"inkling2_loop"}},
           .summary = "Small tiles of the image as it is, with the channels last",
           .defaults = {R"({"size": {"height": 40, "width": 40}, "do_resize": null})", kHalfStatistics},
           .read = read_inkling2,
           .only_torchvision = true,
           .stock = {.outputs = {{"pixel_values"}, {"image_grid_thw"}}, .keeps_bytes = false, .has_own_blend = true}}};
}

}  // namespace tilefeed::detail
