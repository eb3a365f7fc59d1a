// Step 3.7: the whole image stretched to a square, and in a second tensor, square windows of a large or long image.
#include <algorithm>

#include "models/resize_step.hpp"
#include "models/spec.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

struct StepSettings {
  int side = 0;
  int tile = 0;
  int longest = 0;
  Filter filter = Filter::bilinear;
  int token_side = 0;  ///< In pixels.
};

struct Windows {
  Canvas source;  ///< A tiny and thin image is put in the corner of a black square.
  Size capped;
  int side = 0;  ///< 0 if the image is not cut up.
  Size covered{};
  int cols = 0;
  int rows = 0;
};

double elongation(Size size) { return 1.0 * std::max(size.width, size.height) / std::min(size.width, size.height); }

int window_side(const StepSettings& settings, Size size) {
  const auto [short_side, long_side] = std::minmax(size.width, size.height);
  if (long_side <= settings.side) return elongation(size) > 1.5 ? short_side : 0;
  return elongation(size) > 4 ? std::min(short_side, settings.tile) : settings.tile;
}

Windows windows_of(const StepSettings& settings, Size source) {
  const int longest = std::max(source.width, source.height);
  const bool is_sliver = std::min(source.width, source.height) < 32 && elongation(source) > 4;
  Size size = is_sliver ? Size{longest, longest} : source;
  const Canvas canvas = window_of(kSource, source, {0, 0, size.width, size.height});
  if (longest > settings.longest) {
    const double scale = 1.0 * settings.longest / longest;
    size = truncated(size.width * scale, size.height * scale);
    check_side("the short side under max_image_size", std::min(size.width, size.height));
  }
  const int side = window_side(settings, size);
  if (side == 0) return {canvas, size};
  // What is left of a side gets a window if it fills more than a fifth of one.
  const auto snapped = [side](int length) {
    return length < side ? length : side * (length / side + (length % side > 0.2 * side ? 1 : 0));
  };
  const Size covered{snapped(size.width), snapped(size.height)};
  const int cols = ceil_div(covered.width, side);
  const int rows = ceil_div(covered.height, side);
  if (std::int64_t{cols} * rows > kMaxSeparateTiles)
    lack("{} by {} windows are more than {}", cols, rows, kMaxSeparateTiles);
  return {canvas, size, side, covered, cols, rows};
}

Geometry global_view(const StepSettings& settings, Size source, Match match) {
  Windows windows = windows_of(settings, source);
  resize(windows.source, windows.capped, settings.filter, match);
  resize(windows.source, {settings.side, settings.side}, settings.filter, match);
  const std::int64_t tile_tokens = squares_in({settings.tile, settings.tile}, settings.token_side);
  Geometry result = one_tile(windows.source, squares_in(windows.source.size, settings.token_side));
  result.tokens += tile_tokens * windows.cols * windows.rows;
  result.rows = windows.rows;
  result.cols = windows.cols;
  return result;
}

Geometry local_view(const StepSettings& settings, Size source, Match match) {
  auto [canvas, capped, side, covered, cols, rows] = windows_of(settings, source);
  Geometry result{.tile = {settings.tile, settings.tile}};
  if (side == 0) return result;
  resize(canvas, covered, settings.filter, match);
  result.canvases = {canvas};
  if (side == settings.tile && covered == Size{cols * side, rows * side}) {
    result.grids = {{.cols = cols, .rows = rows}};
    return result;
  }
  const Size window{std::min(side, covered.width), std::min(side, covered.height)};
  for (int i = 0; i < cols * rows; ++i) {
    result.grids.push_back({.canvas = i + 1});
    result.canvases.push_back(window_of(0, covered, {i % cols * side, i / cols * side, window.width, window.height}));
    resize(result.canvases.back(), result.tile, settings.filter, match);
  }
  return result;
}

std::vector<SideOutput> step3p7_side_outputs(const PlanData& plan) {
  std::vector outputs{
      per_image("num_local_patches", plan, [](const ImageInfo& image) { return image.rows * image.cols; })};
  const std::int64_t most = std::ranges::max(outputs.front().values);
  if (most == 0) return outputs;
  SideOutput newlines{"patch_newline_masks", {std::ssize(plan.images), most}, {}, SideType::boolean};
  for (const ImageInfo& image : plan.images) {
    // A newline follows each row of windows but the last.
    for (int done = 1; done <= most; ++done) {
      newlines.values.push_back(done < image.rows * image.cols && done % image.cols == 0 ? 1 : 0);
    }
  }
  outputs.push_back(std::move(newlines));
  return outputs;
}

RecipeData read_step3p7(Config& config) {
  const int patch = config.integer("vision_patch_size", 1, kMaxPatch);
  const StepSettings settings{.side = config.extent("size").height,
                              .tile = config.integer("patch_size"),
                              .longest = config.integer("max_image_size"),
                              .filter = config.filter(),
                              .token_side = patch * config.integer("downsampler_stride", 1, kMaxMerge)};
  return {.tensors = {{.geometry = std::bind_front(global_view, settings)},
                      {.name = "pixel_values_local", .geometry = std::bind_front(local_view, settings)}},
          .side_outputs = step3p7_side_outputs,
          .patch_size = patch};
}

}  // namespace

std::vector<ModelSpec> step3p7_specs() {
  return {{.classes = {"Step3p7"},
           .model_types = {{"step3p7"}},
           .summary = "The whole image stretched to a square; for a large or long image, also square windows",
           .defaults = {R"({"size": {"height": 728, "width": 728}, "resample": 2, "patch_size": 504,
                            "max_image_size": 3024, "vision_patch_size": 14, "downsampler_stride": 4})",
                        kClipStatistics},
           .read = read_step3p7,
           .only_torchvision = true,
           .float_images = {.with_torchvision = false},
           .stock = {.outputs = {{"pixel_values", Form::array},
                                 {"num_local_patches", Form::numbers},
                                 {.name = "pixel_values_local", .form = Form::array, .stays_a_list = true},
                                 {.name = "patch_newline_masks", .form = Form::numbers, .stays_a_list = true}},
                     .attribute_settings = {"max_image_size", "vision_patch_size", "downsampler_stride"}}}};
}

}  // namespace tilefeed::detail
