// Idefics2: perhaps the four quarters, then the whole image, each kept between a shortest and a longest edge.
#include <algorithm>

#include "models/spec.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

struct Idefics2Geometry {
  SizeDict size;  ///< Empty for no resize.
  bool split = false;
  Filter filter = Filter::bilinear;
  std::int64_t tokens_per_tile = 0;

  [[nodiscard]] Size target(Size source) const {
    if (size.longest_edge == 0) return size.width == 0 ? source : Size{size.width, size.height};
    const int longest = size.longest_edge;
    const double aspect = static_cast<double>(source.width) / source.height;
    Size result = source;
    if (source.width >= source.height && source.width > longest) {
      result = {longest, static_cast<int>(longest / aspect)};
    } else if (source.height > longest) {
      result = {static_cast<int>(longest * aspect), longest};
    }
    return {std::max(result.width, size.shortest_edge), std::max(result.height, size.shortest_edge)};
  }

  [[nodiscard]] Canvas view_of(Size source, Rect quarter, Match match) const {
    if (quarter.width != 0 && quarter.height != 0) {
      Canvas canvas = window_of(kSource, source, quarter);
      resize(canvas, target(canvas.size), filter, match);
      return canvas;
    }
    if (match == Match::torchvision || (size.longest_edge != 0 && quarter.height == 0)) {
      refuse("with do_image_splitting on, a side of 1 leaves an empty quarter");
    }
    // Pillow resizes an empty image to a black one.
    const Size black = target({quarter.width, quarter.height});
    return window_of(kSource, source, {source.width, 0, black.width, black.height});
  }

  [[nodiscard]] Geometry operator()(Size source, Match match) const {
    Geometry result = one_tile(resized_source(source, target(source), filter, match), tokens_per_tile);
    if (!split) return result;
    const int left = source.width / 2;
    const int top = source.height / 2;
    const int right = source.width - left;
    const int bottom = source.height - top;
    for (const Rect quarter : {Rect{0, 0, left, top}, Rect{left, 0, right, top}, Rect{0, top, left, bottom},
                               Rect{left, top, right, bottom}}) {
      if (size.longest_edge == 0 && size.width == 0 && (quarter.width == 0 || quarter.height == 0)) {
        result.grids.push_back({.canvas = kNoCanvas, .tile = Size{quarter.width, quarter.height}});
      } else {
        add_tile(result, view_of(source, quarter, match));
      }
    }
    std::ranges::rotate(result.grids, result.grids.begin() + 1);
    result.rows = result.cols = 2;
    result.tokens *= 5;
    return result;
  }
};

RecipeData read_idefics2(Config& config) {
  config.adopt("image_seq_len", "processor.image_seq_len");
  const bool resizes = config.flag("do_resize");
  const Idefics2Geometry geometry{.size = resizes ? config.size("size", BareSize::shortest_edge) : SizeDict{},
                                  .split = config.flag("do_image_splitting"),
                                  .filter = resizes ? config.filter() : Filter{},
                                  .tokens_per_tile = config.integer("image_seq_len")};
  if (resizes && geometry.size.width == 0 && (geometry.size.shortest_edge == 0 || geometry.size.longest_edge == 0)) {
    config.reject("size", "it must give shortest_edge and longest_edge, or height and width");
  }
  const Batching batching{
      .padding = Padding::largest_per_sample, .mask = Mask::canvases, .ragged = true, .mixed = geometry.split};
  return {.tensors = {{.geometry = geometry, .batching = batching}}, .patch_size = read_tower_patch(config)};
}

}  // namespace

std::vector<ModelSpec> idefics2_specs() {
  return {{.classes = {"Idefics2"},
           .model_types = {{"idefics2"}},
           .summary = "Perhaps the four quarters, then the whole, each within a shortest and a longest edge",
           .defaults = {R"({"size": {"shortest_edge": 378, "longest_edge": 980}, "resample": 2,
                            "do_image_splitting": false, "image_seq_len": 64})",
                        kHalfStatistics},
           .read = read_idefics2,
           .float_images = {.with_pillow = false},
           .stock = {.outputs = {{"pixel_values", Form::array, Form::tiles_by_sample}, {"pixel_attention_mask"}},
                     .pads = Pads::if_do_pad,
                     .pads_with_floats = true}}};
}

}  // namespace tilefeed::detail
