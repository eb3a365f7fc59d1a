// ViLT and BridgeTower: a resize within two edges and down to a multiple, and a masked batch.
#include <algorithm>

#include "models/one_view.hpp"
#include "models/pixel_mask.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

/// The long side is limited in the ratio of DETR's edges.
Size fit_edges(Size source, int shortest, int multiple) {
  const int longest = static_cast<int>(1333.0 / 800 * shortest);
  const double scale = static_cast<double>(shortest) / std::min(source.width, source.height);
  const bool is_wide = source.height < source.width;
  const double width = is_wide ? scale * source.width : shortest;
  const double height = is_wide ? shortest : scale * source.height;
  const double shrink = std::max(width, height) > longest ? longest / std::max(width, height) : 1;
  const Size size = truncated(shrink * width + 0.5, shrink * height + 0.5);
  return {size.width / multiple * multiple, size.height / multiple * multiple};
}

int read_shortest_edge(const Config& config, std::string_view key, BareSize bare) {
  const int edge = config.size(key, bare).shortest_edge;
  if (edge == 0) config.reject(key, "it must give shortest_edge");
  return edge;
}

FirstStep read_vilt_resize(const Config& config) {
  if (!config.flag("do_resize")) {
    return [](Size source, Match) { return whole(kSource, source); };
  }
  const int shortest = read_shortest_edge(config, "size", BareSize::shortest_edge);
  const int multiple = config.integer("size_divisor");
  return [=, filter = config.filter()](Size source, Match match) {
    return resized_source(source, fit_edges(source, shortest, multiple), filter, match);
  };
}

/// `crop` is the side of the centre square to keep, or 0. Both classes ignore `pad_size`.
RecipeData read_vilt(Config& config, int crop) {
  const auto view = [crop, first = read_vilt_resize(config)](Size source, Match match) {
    const Canvas canvas = first(source, match);
    Geometry result = centre_crop(canvas, crop == 0 ? canvas.size : Size{crop, crop}, match);
    result.resized = result.tile;  // The mask also covers the black that a crop puts around a small image.
    return result;
  };
  return with_pixel_mask(view, {.is_on = config.flag("do_pad")}, read_tower_patch(config));
}

RecipeData read_vilt(Config& config) { return read_vilt(config, 0); }

RecipeData read_bridge_tower(Config& config) {
  return read_vilt(config,
                   config.flag("do_center_crop") ? read_shortest_edge(config, "crop_size", BareSize::square) : 0);
}

constexpr std::string_view kShared = R"({"resample": 3, "size_divisor": 32, "do_pad": true})";

}  // namespace

std::vector<ModelSpec> vilt_specs() {
  return {
      {.classes = {"Vilt"},
       .model_types = {{"vilt"}},
       .summary = "One resize within two edges and down to a multiple, padded to the batch's size",
       .defaults = {R"({"size": {"shortest_edge": 384}})", kShared, kHalfStatistics},
       .read = read_vilt,
       .stock = {.outputs = {{"pixel_values", Form::tiles}, {"pixel_mask", Form::masks}}, .pads = Pads::if_do_pad}},
      {.classes = {"BridgeTower"},
       .model_types = {{"bridgetower"}},
       .summary = "One resize within two edges and down to a multiple, and a centre crop",
       .defaults = {R"({"size": {"shortest_edge": 288}, "do_center_crop": true, "crop_size": {"shortest_edge": 288}})",
                    kShared, kClipStatistics},
       .read = read_bridge_tower,
       .stock = {.outputs = {{"pixel_mask", Form::masks}, {"pixel_values", Form::tiles}}, .pads = Pads::if_do_pad}},
  };
}

}  // namespace tilefeed::detail
