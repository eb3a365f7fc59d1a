// DPT, Depth Anything, GLPN, TextNet and their kin: one resize, to sides that are multiples of the model's stride.
#include "models/one_view.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

OneView dpt_resize(const Config& config) {
  if (!config.flag("do_resize")) return {};
  const Size size = config.extent("size");
  const bool keeps_shape = config.flag("keep_aspect_ratio");
  const int multiple = config.integer("ensure_multiple_of");
  const auto target = [=](Size source) { return nearest_multiples(source, size, keeps_shape, multiple); };
  // A side halfway between two multiples goes either way, by the rounding of its scale.
  const auto is_tie = [multiple](int side) { return 2 * (side % multiple) == multiple; };
  return {config, target, !keeps_shape && !is_tie(size.width) && !is_tie(size.height)};
}

/// Centres the image on 0.0, up to the next multiples of `size_divisor`.
OneView::Step pad_to_multiples(const Config& config) {
  return [divisor = config.integer("size_divisor")](Geometry& geometry, Match) {
    const Size tile = rounded_up(geometry.tile, divisor);
    pad_with_zeros(geometry, tile, (tile.width - geometry.tile.width) / 2, (tile.height - geometry.tile.height) / 2);
  };
}

RecipeData read_without_crop(Config& config) {
  OneView view = dpt_resize(config);
  if (config.flag("do_pad") && config.is_set("size_divisor")) view.then(pad_to_multiples(config));
  return view.recipe(read_tower_patch(config));
}

/// Only the torchvision class crops, and only it needs a divisor whenever `do_pad` is on.
RecipeData read_dpt(Config& config) {
  if (config.match() != Match::torchvision) return read_without_crop(config);
  OneView view = dpt_resize(config).read_crop(config);
  if (config.flag("do_pad")) view.then(pad_to_multiples(config));
  return view.recipe(read_tower_patch(config));
}

RecipeData read_glpn(Config& config) {
  if (!config.flag("do_resize")) return OneView().recipe(0);
  const auto target = [divisor = config.integer("size_divisor")](Size source) {
    return Size{source.width / divisor * divisor, source.height / divisor * divisor};
  };
  return OneView(config, target).recipe(0);
}

OneView textnet_resize(const Config& config) {
  if (!config.flag("do_resize")) return {};
  const int edge = read_shortest_edge(config);
  const int divisor = config.integer("size_divisor");
  return {config, [=](Size source) { return rounded_up(with_edges(source, edge, 0), divisor); }};
}

RecipeData read_textnet(Config& config) { return textnet_resize(config).read_crop(config).recipe(0); }

constexpr std::string_view kNearestMultiples = "One resize to the nearest multiples, then perhaps centred padding";
constexpr std::string_view kDpt = R"({"size": {"height": 384, "width": 384}, "resample": 3, "do_pad": false,
                                      "ensure_multiple_of": 1, "keep_aspect_ratio": false})";

}  // namespace

std::vector<ModelSpec> multiples_specs() {
  return {
      {.classes = {"DPT"},
       .model_types = {{"depth_anything"}, {"dpt"}},
       .summary = kNearestMultiples,
       .defaults = {kDpt, kHalfStatistics},
       .read = read_dpt},
      {.classes = {"PromptDepthAnything"},
       .model_types = {{"prompt_depth_anything"}},
       .summary = kNearestMultiples,
       .defaults = {kDpt, kHalfStatistics},
       .read = read_without_crop,
       .stock = {.converts_to_rgb = false}},
      {.classes = {"CHMv2"},
       .model_types = {{"chmv2"}},
       .summary = "Perhaps one resize, then centred padding to multiples",
       .defaults = {R"({"do_resize": false, "do_pad": true, "ensure_multiple_of": 16, "keep_aspect_ratio": true,
                        "size_divisor": 16, "image_mean": [0.42, 0.411, 0.296], "image_std": [0.213, 0.156, 0.143]})",
                    kDpt},
       .read = read_dpt,
       .only_torchvision = true},
      {.classes = {"GLPN"},
       .model_types = {{"glpn"}},
       .summary = "One resize down to multiples",
       .defaults = {R"({"resample": 2, "size_divisor": 32, "do_normalize": false})"},
       .read = read_glpn},
      {.classes = {"TextNet"},
       .model_types = {{"textnet"}},
       .summary = "One resize to a shortest edge, raised to multiples",
       .defaults = {R"({"size": {"shortest_edge": 640}, "resample": 2, "size_divisor": 32, "do_center_crop": false})",
                    kCrop224, kImageNetStatistics},
       .read = read_textnet},
  };
}

}  // namespace tilefeed::detail
