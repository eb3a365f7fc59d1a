// Llama 4: the image in the corner of a black grid of tiles, then a thumbnail. Its values are worked out in bfloat16.
#include <algorithm>
#include <cmath>

#include "models/cover_grid.hpp"
#include "models/spec.hpp"
#include "plan/closest_grid.hpp"

namespace tilefeed::detail {
namespace {

/// A side of the box that the image is fitted into. The stock class holds a side of the grid as a tensor, whose
/// arithmetic is in `float`, and any other as a Python number, whose arithmetic is in `double`.
struct BoxSide {
  int length = 0;
  bool is_tensor = false;

  [[nodiscard]] double rounded(double value) const { return is_tensor ? static_cast<float>(value) : value; }
  [[nodiscard]] double scale(int source) const { return rounded(static_cast<double>(length) / source); }
  /// The image's other side, if this one fills the box.
  [[nodiscard]] int other(int source, int source_other, int most) const {
    return static_cast<int>(std::clamp<double>(std::floor(rounded(source_other * scale(source))), 1, most));
  }
};

struct Llama4Tiling {
  CoverGrid cover;
  Filter filter = Filter::bilinear;
  std::int64_t tokens_per_tile = 0;

  [[nodiscard]] BoxSide box_side(int source, int tiles) const {
    const int wanted = std::max(source, cover.tile);
    const int whole = tiles * cover.tile;
    return cover.enlarges_most || whole < wanted ? BoxSide{whole, true} : BoxSide{wanted, false};
  }

  [[nodiscard]] Size fitted(Size source, Size tiles) const {
    const BoxSide x = box_side(source.width, tiles.width);
    const BoxSide y = box_side(source.height, tiles.height);
    const BoxSide& coarser = x.is_tensor ? x : y;
    if (coarser.rounded(x.scale(source.width)) < coarser.rounded(y.scale(source.height))) {
      return {x.length, x.other(source.width, source.height, y.length)};
    }
    return {y.other(source.height, source.width, x.length), y.length};
  }

  Geometry operator()(Size source, Match match) const {
    const Size tiles = cover.grid(source);
    const Size resized = fitted(source, tiles);
    Geometry result{.canvases = {resized_source(source, resized, filter, match)},
                    .grids = {{.cols = tiles.width, .rows = tiles.height}},
                    .tile = {cover.tile, cover.tile},
                    .resized = resized,
                    .rows = tiles.height,
                    .cols = tiles.width,
                    .tokens = tokens_per_tile * tiles.width * tiles.height};
    if (tiles.width * tiles.height > 1) {
      result.canvases.push_back(resized_source(source, result.tile, filter, match));
      result.grids.push_back({.canvas = 1});
      result.tokens += tokens_per_tile;
    }
    return result;
  }
};

float to_bf16(float value) { return bits_to_float(float_to_bits(value, DType::bf16), DType::bf16); }

Values bf16_values(const Normalization& stated, DType dtype) {
  return make_values(stated, dtype, [&](int c, int byte) {
    const float rescaled = to_bf16(static_cast<float>(byte) * static_cast<float>(stated.rescale));
    return to_bf16(to_bf16(rescaled - to_bf16(stated.mean[c])) / to_bf16(stated.std[c]));
  });
}

/// How many patches the model shuffles into one token.
std::int64_t read_patches_per_token(Config& config) {
  config.adopt("pixel_shuffle_ratio", "processor.pixel_shuffle_ratio");
  const double ratio = config.number("pixel_shuffle_ratio");
  if (ratio < 1.0 / kMaxMerge || ratio > 1) {
    config.reject("pixel_shuffle_ratio", fmt::format("it must be from 1/{} to 1", kMaxMerge));
  }
  return std::llrint(1 / (ratio * ratio));
}

RecipeData read_llama4(Config& config) {
  if (!config.flag("do_resize")) config.lack("do_resize", "this class needs it");
  const bool normalizes = config.flag("do_normalize");
  if (normalizes && !config.flag("do_rescale")) config.lack("do_normalize", "this class needs do_rescale with it");
  const Size tile = config.extent("size");
  if (tile.width != tile.height) config.lack("size", "it must be a square");
  config.adopt("patch_size", "processor.patch_size");
  const int patch = config.integer("patch_size", 1, kMaxPatch);
  const Llama4Tiling tiling{
      .cover = {.tile = tile.width,
                .most_tiles = config.integer("max_patches", 1, std::min(kMaxGridTiles, kMaxSide / tile.width)),
                .in_float32 = true,
                .enlarges_most = config.flag("resize_to_max_canvas")},
      .filter = config.filter(),
      .tokens_per_tile = squares_in(tile, patch) / read_patches_per_token(config)};
  const auto side_outputs = [](const PlanData& plan) {
    return std::vector{per_image("aspect_ratios", plan, [](const ImageInfo& image) {
      return std::array{image.rows, image.cols};
    })};
  };
  RecipeData recipe{.tensors = {{.geometry = tiling}}, .side_outputs = side_outputs, .patch_size = patch};
  if (normalizes) {
    recipe.tensors.front().own_values = bf16_values;
    recipe.stock_dtype = DType::bf16;
  }
  return recipe;
}

}  // namespace

std::vector<ModelSpec> llama4_specs() {
  return {{.classes = {"Llama4"},
           .model_types = {{"llama4"}},
           .summary = "The grid of tiles that covers the image best, padded with black, then a thumbnail",
           .defaults = {R"({"size": {"height": 336, "width": 336}, "resample": 2, "max_patches": 16,
                            "resize_to_max_canvas": false, "patch_size": 14, "pixel_shuffle_ratio": 0.5})",
                        kHalfStatistics},
           .read = read_llama4,
           .only_torchvision = true,
           .float_images = {.with_torchvision = false},
           .stock = {.outputs = {{"pixel_values", Form::joined_tiles}, {"aspect_ratios", Form::arrays}}}}};
}

}  // namespace tilefeed::detail
