// LLaVA-NeXT and LLaVA-OneVision, which tile an image alike and count its tokens differently.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "models/families/llava.hpp"
#include "models/mean_colour.hpp"
#include "models/pin_grid.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

struct Features {
  std::int64_t cols = 0;
  std::int64_t rows = 0;
};

/// The features of a pinpoint's whole tiles, without the rows or columns that show only the border.
Features unpadded_features(Size source, Size pinpoint, Size tile, Features per_tile) {
  std::int64_t cols = pinpoint.width / tile.width * per_tile.cols;
  std::int64_t rows = pinpoint.height / tile.height * per_tile.rows;
  if (source.width * rows > source.height * cols) {
    rows -= (rows - source.height * cols / source.width) / 2 * 2;
  } else {
    cols -= (cols - source.width * rows / source.height) / 2 * 2;
  }
  return {cols, rows};
}

/// Each row of features ends with a newline.
std::int64_t tokens_of(Features features) { return features.rows * (features.cols + 1); }

std::vector<SideOutput> image_sizes(const PlanData& plan) {
  return {per_image("image_sizes", plan, [](const ImageInfo& image) {
    return std::array{image.source.height, image.source.width};
  })};
}

/// Granite Vision's projector keeps a fraction of the features along each axis, written as "4/8".
std::pair<std::int64_t, std::int64_t> read_downsample_rate(Config& config) {
  config.adopt("downsample_rate", "processor.downsample_rate");
  if (!config.is_set("downsample_rate")) return {1, 1};
  std::istringstream text(config.text("downsample_rate"));
  int kept = 0;
  int of = 0;
  char slash = 0;
  if (!(text >> kept >> slash >> of) || !text.eof() || slash != '/' || kept < 1 || kept > of) {
    config.reject("downsample_rate", R"(it must be a fraction of at most 1, such as "4/8")");
  }
  return {kept, of};
}

RecipeData read_next(Config& config) {
  const int patch = read_llava_patch(config);
  const auto geometry = [patch, grid = PinGrid(config), rate = read_downsample_rate(config),
                         extra_tokens = read_extra_tokens(config)](Size source, Match match) {
    Geometry result = grid.geometry(source, match);
    if (patch == 0) return result;
    const auto features = [&](int side) { return side / patch * rate.first / rate.second; };
    const Features per_tile{features(result.tile.width), features(result.tile.height)};
    if (per_tile.cols == 0 || per_tile.rows == 0) return result;
    result.tokens = per_tile.cols * per_tile.rows + extra_tokens +
                    tokens_of(unpadded_features(source, grid.pinpoint(source), result.tile, per_tile));
    return result;
  };
  return {.tensors = {{.geometry = geometry, .batching = {.padding = Padding::tiles_per_image}}},
          .side_outputs = image_sizes,
          .patch_size = patch};
}

}  // namespace

std::vector<ModelSpec> llava_next_specs() {
  return {{.classes = {"LlavaNext"},
           .model_types = {{"llava_next"}, {"llava_next_video"}, {"granite4_vision"}},
           .summary = "A thumbnail, then the image centred on the best of a list of grids",
           .defaults = {R"({"size": {"shortest_edge": 224}, "crop_size": 224, "do_center_crop": true, "resample": 3,
                            "image_grid_pinpoints": [[336, 672], [672, 336], [672, 672], [1008, 336], [336, 1008]],
                            "num_additional_image_tokens": 0, "vision_feature_select_strategy": null})",
                        kClipStatistics},
           .presets = {{"llava-next", "LLaVA-NeXT (LLaVA 1.6)",
                        R"({"size": {"shortest_edge": 336}, "crop_size": 336, "patch_size": 14,
                            "num_additional_image_tokens": 1, "vision_feature_select_strategy": "default"})"}},
           .read = read_next,
           .stock = {.outputs = {{"pixel_values", Form::tiles_by_image}, {"image_sizes", Form::tuples}},
                     .pads = Pads::if_do_pad}}};
}

}  // namespace tilefeed::detail
