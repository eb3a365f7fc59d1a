// Qwen2-VL and its successors: resize to whole blocks of patches within bounds on the area, then rows of patches.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kMaxAspectRatio = 200;

struct AreaBounds {
  int least = 0;
  int most = 0;
};

/// transformers' `smart_resize`, with its `double` operations in their order.
Size fit_area(Size size, int block, AreaBounds area) {
  const double width = size.width;
  const double height = size.height;
  if (const double ratio = std::max(width, height) / std::min(width, height); ratio > kMaxAspectRatio) {
    refuse("its aspect ratio is {:g}; this model's processor takes {} at most", ratio, kMaxAspectRatio);
  }
  const auto in_blocks = [&](auto blocks_for) {
    return Size{static_cast<int>(blocks_for(width)) * block, static_cast<int>(blocks_for(height)) * block};
  };
  const Size nearest = in_blocks([&](double side) { return std::nearbyint(side / block); });  // Ties go to even.
  const std::int64_t pixels = std::int64_t{nearest.width} * nearest.height;
  if (pixels > area.most) {
    const double beta = std::sqrt(height * width / area.most);
    return in_blocks([&](double side) { return std::max(1.0, std::floor(side / beta / block)); });
  }
  if (pixels < area.least) {
    const double beta = std::sqrt(area.least / (height * width));
    return in_blocks([&](double side) { return std::ceil(side * beta / block); });
  }
  return nearest;
}

struct Qwen2VlSettings {
  int block = 0;                   ///< The side of what becomes one token.
  std::optional<AreaBounds> area;  ///< Nothing for no resize.
  Filter filter = Filter::bicubic;
};

Geometry geometry_of(const Qwen2VlSettings& settings, Size source, Match match) {
  const int block = settings.block;
  const Size size = settings.area ? fit_area(source, block, *settings.area) : source;
  if (size.width % block != 0 || size.height % block != 0) {
    refuse("with do_resize off, each side must be a multiple of {}", block);
  }
  return one_tile(resized_source(source, size, settings.filter, match), squares_in(size, block));
}

std::vector<SideOutput> side_outputs(const PlanData& plan) {
  return {per_image("image_grid_thw", plan, [patch = plan.recipe.data().patch_size](const ImageInfo& image) {
    return std::array{1, image.resized.height / patch, image.resized.width / patch};
  })};
}

/// Each bound has two names. In a file `min_pixels` and `max_pixels` win over `size`, but any override wins over a
/// file.
AreaBounds read_area(Config& config) {
  const auto read = [&](const char* key) { return config.integer(key, 1, std::numeric_limits<int>::max()); };
  const auto impose_size = [&](AreaBounds area) {
    config.impose(fmt::format(R"({{"size": {{"shortest_edge": {}, "longest_edge": {}}}}})", area.least, area.most));
  };
  if (!config.is_set("size")) impose_size({56 * 56, 28 * 28 * 1280});
  impose_size({read(config.is_set("min_pixels") ? "min_pixels" : "size.shortest_edge"),
               read(config.is_set("max_pixels") ? "max_pixels" : "size.longest_edge")});
  const auto bound = [&](const char* key, const char* edge) {
    const int value = read(config.is_overridden(key) && config.is_set(key) ? key : edge);
    config.impose(fmt::format(R"({{"{}": {}}})", key, value));
    return value;
  };
  const AreaBounds area{bound("min_pixels", "size.shortest_edge"), bound("max_pixels", "size.longest_edge")};
  impose_size(area);
  return area;
}

RecipeData read(Config& config) {
  const TileOrder order{.patch = config.integer("patch_size", 1, kMaxPatch),
                        .merge = config.integer("merge_size", 1, kMaxMerge),
                        .copies = config.integer("temporal_patch_size", 1, kMaxMerge)};
  Qwen2VlSettings settings{.block = order.patch * order.merge};
  if (config.flag("do_resize")) {
    settings.area = read_area(config);
    settings.filter = config.filter();
  }
  return {
      .tensors = {{.geometry = std::bind_front(geometry_of, settings), .order = order, .batching = {.ragged = true}}},
      .side_outputs = side_outputs,
      .patch_size = order.patch};
}

}  // namespace

std::vector<ModelSpec> qwen2_vl_specs() {
  return {{.classes = {"Qwen2VL", "Qwen2_5_VL"},
           .model_types = {{"qwen2_5_vl"}, {"qwen2_vl"}, {"qwen3_vl"}},
           .summary = "Whole blocks of patches, within bounds on the area",
           .defaults = {R"({"size": {"shortest_edge": 3136, "longest_edge": 1003520}, "resample": 3, "patch_size": 14,
                            "merge_size": 2, "temporal_patch_size": 2, "min_pixels": null, "max_pixels": null})",
                        kClipStatistics},
           .presets = {{"qwen2-vl", "Qwen2-VL", R"({"max_pixels": 12845056})"},
                       {"qwen2.5-vl", "Qwen2.5-VL", R"({"max_pixels": 12845056})"},
                       {"qwen3-vl", "Qwen3-VL",
                        R"({"size": {"shortest_edge": 65536, "longest_edge": 16777216}, "patch_size": 16,
                            "image_mean": 0.5, "image_std": 0.5})"}},
           .read = read,
           .stock = {.outputs = {{"pixel_values"}, {"image_grid_thw"}}, .keeps_bytes = false}}};
}

}  // namespace tilefeed::detail
