// LLaVA-NeXT: a thumbnail, then the image centred on black in the best of a list of grids.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

struct LlavaNextSettings {
  int tile = 0;
  std::vector<Size> pinpoints;
  Filter filter = Filter::bicubic;
  int tokens_across_tile = 0;  ///< 0 if the tower's patch size is not known.
  int extra_tokens = 0;
};

/// The pinpoint that keeps the most of the image's pixels, then the smallest, then the first.
Size best_pinpoint(Size size, std::span<const Size> pinpoints) {
  return std::ranges::min(pinpoints, {}, [size](Size pinpoint) {
    const double scale =
        std::min(static_cast<double>(pinpoint.width) / size.width, static_cast<double>(pinpoint.height) / size.height);
    const auto kept = static_cast<std::int64_t>(size.width * scale) * static_cast<std::int64_t>(size.height * scale);
    return std::pair{-std::min(kept, std::int64_t{size.width} * size.height),
                     std::int64_t{pinpoint.width} * pinpoint.height};
  });
}

Size fit_inside(Size size, Size box) {
  const double across = static_cast<double>(box.width) / size.width;
  const double down = static_cast<double>(box.height) / size.height;
  if (across < down) return {box.width, std::min(static_cast<int>(std::ceil(size.height * across)), box.height)};
  return {std::min(static_cast<int>(std::ceil(size.width * down)), box.width), box.height};
}

/// The model drops the features that show only the border, and ends each row of the rest with a newline.
std::int64_t grid_tokens(Size source, std::int64_t cols, std::int64_t rows) {
  if (source.width * rows > source.height * cols) {
    rows -= (rows - source.height * cols / source.width) / 2 * 2;
  } else {
    cols -= (cols - source.width * rows / source.height) / 2 * 2;
  }
  return rows * (cols + 1);
}

Geometry geometry_of(const LlavaNextSettings& settings, Size source, Match match) {
  const Size tile{settings.tile, settings.tile};
  const Size grid = best_pinpoint(source, settings.pinpoints);
  const Size fitted = fit_inside(source, grid);
  Geometry result{.canvases = {resized_source(source, tile, settings.filter, match),
                               resized_source(source, fitted, settings.filter, match)},
                  .tile = tile,
                  .resized = fitted,
                  .rows = grid.height / tile.height,
                  .cols = grid.width / tile.width};
  result.grids = {{.canvas = 0},
                  {.canvas = 1,
                   .cols = result.cols,
                   .rows = result.rows,
                   .x = (grid.width - fitted.width) / 2,
                   .y = (grid.height - fitted.height) / 2}};
  if (const std::int64_t across = settings.tokens_across_tile; across != 0) {
    result.tokens =
        across * across + settings.extra_tokens + grid_tokens(source, across * result.cols, across * result.rows);
  }
  return result;
}

std::vector<SideOutput> side_outputs(const PlanData& plan) {
  return {per_image("image_sizes", plan, [](const ImageInfo& image) {
    return std::array{image.source.height, image.source.width};
  })};
}

/// The processor resizes and crops each tile again. Only settings under which that changes nothing are supported.
int read_tile(const Config& config) {
  const SizeDict size = config.size("size", BareSize::shortest_edge);
  const int tile = std::max(size.width, size.shortest_edge);
  if (tile == 0 || size.width != size.height || size.longest_edge != 0) {
    config.reject("size", "it must give shortest_edge alone, or an equal height and width");
  }
  if ((config.is_set("crop_size") || config.flag("do_center_crop")) && config.extent("crop_size") != Size{tile, tile}) {
    config.reject("crop_size", fmt::format("only one that equals size, {}, is supported", tile));
  }
  return tile;
}

/// Granite Vision's projector keeps a fraction of the features along each axis, written as "4/8".
int downsampled(const Config& config, int features) {
  if (!config.is_set("downsample_rate")) return features;
  std::istringstream text(config.text("downsample_rate"));
  int kept = 0;
  int of = 0;
  char slash = 0;
  if (!(text >> kept >> slash >> of) || !text.eof() || slash != '/' || kept < 1 || kept > of) {
    config.reject("downsample_rate", R"(it must be a fraction of at most 1, such as "4/8")");
  }
  return static_cast<int>(std::int64_t{features} * kept / of);
}

RecipeData read(Config& config) {
  for (const char* key : {"num_additional_image_tokens", "vision_feature_select_strategy", "downsample_rate"}) {
    config.adopt(key, fmt::format("processor.{}", key));
  }
  int patch = read_tower_patch(config);
  config.adopt("patch_size", "processor.patch_size");
  if (config.is_set("processor.patch_size")) patch = config.integer("patch_size");

  LlavaNextSettings settings{
      .tile = read_tile(config), .pinpoints = config.extents("image_grid_pinpoints"), .filter = config.filter()};
  for (const Size pinpoint : settings.pinpoints) {
    if (pinpoint.width % settings.tile == 0 && pinpoint.height % settings.tile == 0) continue;
    config.reject("image_grid_pinpoints", fmt::format("each side must be a multiple of size, {}", settings.tile));
  }
  settings.tokens_across_tile = downsampled(config, patch == 0 ? 0 : settings.tile / patch);
  const bool drops_class_token =
      config.is_set("vision_feature_select_strategy") && config.text("vision_feature_select_strategy") == "default";
  settings.extra_tokens = config.integer("num_additional_image_tokens", 0) - (drops_class_token ? 1 : 0);
  return {.tensors = {{.geometry = std::bind_front(geometry_of, settings),
                       .batching = {.padding = Padding::tiles_per_image}}},
          .side_outputs = side_outputs,
          .patch_size = patch};
}

}  // namespace

std::vector<ModelSpec> llava_next_specs() {
  return {{.classes = {"LlavaNext"},
           .model_types = {{"llava_next"}},
           .summary = "A thumbnail, then the image centred on the best of a list of grids",
           .defaults = {R"({"size": {"shortest_edge": 224}, "crop_size": 224, "do_center_crop": true, "resample": 3,
                            "image_grid_pinpoints": [[336, 672], [672, 336], [672, 672], [1008, 336], [336, 1008]],
                            "num_additional_image_tokens": 0, "vision_feature_select_strategy": null})",
                        kClipStatistics},
           .presets = {{"llava-next", "LLaVA-NeXT (LLaVA 1.6)",
                        R"({"size": {"shortest_edge": 336}, "crop_size": 336, "patch_size": 14,
                            "num_additional_image_tokens": 1, "vision_feature_select_strategy": "default"})"}},
           .read = read,
           .stock = {.outputs = {{"pixel_values", Form::tiles_by_image}, {"image_sizes", Form::tuples}},
                     .pads = Pads::if_do_pad}}};
}

}  // namespace tilefeed::detail
