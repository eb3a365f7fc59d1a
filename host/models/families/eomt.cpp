// EoMT: one resize, then perhaps overlapping windows along the long side, then perhaps black to the right and below.
#include <algorithm>

#include "models/resize_step.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

/// Each window is a canvas of its own.
constexpr int kMaxWindows = 1 << 16;

struct EomtSettings {
  ResizeStep resize;
  int window = 0;  ///< Its length, or 0 if the image stays whole.
  Size least{};    ///< A tile is filled up to this.
};

/// Where the windows start. The fewest that cover the long side share their overlap evenly.
std::vector<int> window_starts(Size size, int window) {
  const int length = std::max(size.width, size.height);
  const int count = ceil_div(length, window);
  if (count > kMaxWindows) refuse("it would be split into {} windows; the most is {}", count, kMaxWindows);
  const double overlap = count > 1 ? static_cast<double>(count * window - length) / (count - 1) : 0;
  std::vector<int> starts(count);
  for (int i = 0; i < count; ++i) starts[i] = static_cast<int>(i * (window - overlap));
  return starts;
}

Geometry eomt_geometry(const EomtSettings& settings, Size source, Match match) {
  const Canvas resized = settings.resize.of(source, match);
  const Size size = resized.size;
  const bool is_tall = size.height > size.width;
  const int window = settings.window != 0 ? settings.window : kMaxSide;
  const Size kept =
      is_tall ? Size{size.width, std::min(size.height, window)} : Size{std::min(size.width, window), size.height};
  Geometry result;
  result.tile = {std::max(kept.width, settings.least.width), std::max(kept.height, settings.least.height)};
  result.resized = size;
  for (const int start : window_starts(size, window)) {
    result.grids.push_back({.canvas = static_cast<int>(result.canvases.size())});
    crop(result.canvases.emplace_back(resized), {is_tall ? 0 : start, is_tall ? start : 0, kept.width, kept.height});
  }
  return result;
}

/// For each window, its image and where it starts and ends.
std::vector<SideOutput> patch_offsets(int window, const PlanData& plan) {
  SideOutput offsets{.name = "patch_offsets", .shape = {}, .values = {}};
  for (std::int64_t image = 0; window != 0 && image < std::ssize(plan.images); ++image) {
    for (const int start : window_starts(plan.images[image].resized, window)) {
      offsets.values.insert(offsets.values.end(), {image, start, start + window});
    }
  }
  offsets.shape = {std::ssize(offsets.values) / 3, 3};
  return {offsets};
}

RecipeData read_eomt(Config& config) {
  EomtSettings settings{.resize = ResizeStep(config, BareSize::shortest_edge)};
  const bool splits = config.flag("do_split_image");
  const bool pads = config.flag("do_pad");
  if (splits || pads) {
    const SizeDict size = config.size("size", BareSize::shortest_edge);
    if (size.shortest_edge == 0) config.reject("size", "do_split_image and do_pad need its shortest_edge");
    if (splits) settings.window = size.shortest_edge;
    if (pads) settings.least = {size.longest_edge != 0 ? size.longest_edge : size.shortest_edge, size.shortest_edge};
  }
  const int patch = read_tower_patch(config);
  const auto geometry = [=](Size source, Match match) {
    Geometry result = eomt_geometry(settings, source, match);
    result.tokens = std::ssize(result.grids) * squares_in(result.tile, patch);
    return result;
  };
  return {.tensors = {{.geometry = geometry, .batching = {.ragged = !settings.resize.is_fixed()}}},
          .side_outputs = std::bind_front(patch_offsets, settings.window),
          .patch_size = patch};
}

}  // namespace

std::vector<ModelSpec> eomt_specs() {
  return {{.classes = {"Eomt"},
           .model_types = {{"eomt"}, {"eomt_dinov3"}},
           .summary = "One resize, then perhaps overlapping windows or black up to the size",
           .defaults = {R"({"size": {"shortest_edge": 640, "longest_edge": 640}, "resample": 2})", kImageNetStatistics},
           .read = read_eomt,
           .stock = {.outputs = {{"pixel_values", Form::tiles},
                                 {.name = "patch_offsets", .form = Form::tensors, .stays_a_list = true}}}}};
}

}  // namespace tilefeed::detail
