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

/// OneVision shrinks the features of a large grid to about those of `most_tiles`.
Features shrunk(Features features, std::int64_t across_tile, int most_tiles) {
  const double ratio = std::sqrt(static_cast<double>(features.rows) * static_cast<double>(features.cols) /
                                 static_cast<double>(most_tiles * across_tile * across_tile));
  if (ratio <= 1.1) return features;
  // Python's floor division takes the exact remainder off first.
  const auto divided = [ratio](std::int64_t count) {
    return std::llround((static_cast<double>(count) - std::fmod(count, ratio)) / ratio);
  };
  return {divided(features.cols), divided(features.rows)};
}

int read_most_tiles(Config& config) {
  config.adopt("vision_aspect_ratio", "processor.vision_aspect_ratio");
  constexpr std::string_view kPrefix = "anyres_max_";
  const std::string rule = config.text("vision_aspect_ratio");
  std::istringstream text(rule.starts_with(kPrefix) ? rule.substr(kPrefix.size()) : rule);
  int most = 0;
  if (!(text >> most) || !text.eof() || most < 1) {
    config.reject("vision_aspect_ratio", R"(it must give a number of tiles, as "anyres_max_9" does)");
  }
  return most;
}

std::vector<SideOutput> onevision_outputs(const PlanData& plan) {
  SideOutput counts{.name = "batch_num_images", .shape = {}, .values = {}};
  std::ranges::remove_copy(plan.images_per_sample, std::back_inserter(counts.values), 0);
  counts.shape = {std::ssize(counts.values)};
  return {image_sizes(plan).front(), counts};
}

RecipeData read_onevision(Config& config) {
  const PinGrid grid(config);
  config.adopt("num_image_tokens", "processor.num_image_tokens");
  const int tile_tokens = config.is_set("num_image_tokens") ? config.integer("num_image_tokens") : 0;
  const int dropped = read_dropped_tokens(config);
  const auto alone = [=, most_tiles = read_most_tiles(config)](Size source, Match match) {
    Geometry result = grid.geometry(source, match);
    if (tile_tokens == 0) return result;
    const auto across = static_cast<std::int64_t>(std::sqrt(tile_tokens));
    const Features features = unpadded_features(source, grid.pinpoint(source), result.tile, {across, across});
    result.tokens = tile_tokens - dropped + tokens_of(shrunk(features, across, most_tiles));
    return result;
  };

  // Only a sample of several images has a border, so no other batch is refused for the border's colour.
  std::array<int, 3> border{};
  std::string border_error;
  try {
    const char* key = config.is_set("own_image_mean") ? "own_image_mean" : "image_mean";
    if (!config.is_set(key)) config.reject(key, "a sample of several images needs it for their borders");
    border = read_mean_colour(config, key, 0);
  } catch (const std::invalid_argument& error) {
    border_error = error.what();
  }
  const auto among_several = [=](Size source, Match match) {
    if (!border_error.empty()) refuse("{}", border_error);
    Geometry result = grid.tile_of(squared(kSource, source, border), match);
    if (result.tile != grid.thumbnail(source, match).tile) {
      lack("it shares its sample with other images, and so needs do_resize or do_center_crop");
    }
    if (tile_tokens != 0) result.tokens = tile_tokens + 1 - dropped;
    return result;
  };
  TensorRule rule{.geometry = alone, .batching = {.padding = Padding::tiles_per_image}};
  rule.among_several = among_several;
  return {.tensors = {rule}, .side_outputs = onevision_outputs, .patch_size = read_tower_patch(config)};
}

/// Every grid of up to six by six tiles of 384.
std::string_view onevision_pinpoints() {
  static const std::string* const text = [] {
    std::vector<std::string> pairs(36);
    for (int i = 0; i < 36; ++i) pairs[i] = fmt::format("[{}, {}]", 384 * (i / 6 + 1), 384 * (i % 6 + 1));
    return new std::string(fmt::format(R"({{"image_grid_pinpoints": [{}]}})", fmt::join(pairs, ", ")));
  }();
  return *text;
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
           .float_images = {.with_pillow = false},
           .stock = {.outputs = {{"pixel_values", Form::tiles_by_image}, {"image_sizes", Form::tuples}},
                     .pads = Pads::if_do_pad}},
          {.classes = {"LlavaOnevision"},
           .model_types = {{"llava_onevision"}},
           .summary = "As LlavaNext; each of a sample's several images is one tile, centred on a square",
           .defaults = {R"({"size": {"height": 384, "width": 384}, "resample": 3, "num_image_tokens": null,
                            "vision_feature_select_strategy": null, "vision_aspect_ratio": "anyres_max_9"})",
                        onevision_pinpoints(), kClipStatistics},
           .read = read_onevision,
           .float_images = {.with_pillow = false},
           .stock = {.outputs = {{"pixel_values", Form::tiles_by_image},
                                 {"image_sizes", Form::tuples},
                                 {"batch_num_images", Form::numbers}},
                     .pads = Pads::if_do_pad,
                     .twofold_settings = {"image_mean"},
                     .counts_samples = true}}};
}

}  // namespace tilefeed::detail
