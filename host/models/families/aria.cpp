// Aria: the image, or each piece of it in the best of a list of resolutions, fitted to a square of black.
#include <algorithm>
#include <cmath>

#include "models/pin_grid.hpp"
#include "models/spec.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

struct AriaGeometry {
  int side = 0;
  int shortest = 0;
  std::vector<Size> resolutions;  ///< Empty for no splitting.
  Filter filter = Filter::bicubic;

  void add_piece(Geometry& geometry, Canvas piece, Match match) const {
    const auto [width, height] = piece.size;
    const double scale = static_cast<double>(side) / std::max(width, height);
    const int other = std::max(static_cast<int>(std::min(width, height) * scale), shortest);
    resize(piece, width >= height ? Size{side, other} : Size{other, side}, filter, match);
    add_tile(geometry, one_tile_on(piece, geometry.tile, 0, 0));
    geometry.tokens += side == 490 ? 128 : 256;
  }

  [[nodiscard]] Geometry operator()(Size source, Match match) const {
    Geometry result{.canvases = {}, .grids = {}, .tile = {side, side}, .resized = {}};
    if (resolutions.empty()) {
      add_piece(result, whole(kSource, source), match);
      result.resized = result.canvases.front().size;
      return result;
    }
    const Size box = best_pinpoint(source, resolutions);
    const Size fitted = result.resized = fit_inside(source, box);
    result.canvases.push_back(resized_source(source, fitted, filter, match));
    // The class fits the resized image again to find its border, which can then be a pixel short.
    const Size refitted = fit_inside(fitted, box);
    const Size border{box.width - refitted.width, box.height - refitted.height};
    const Size all{fitted.width + border.width, fitted.height + border.height};
    result.cols = ceil_div(all.width, side);
    result.rows = ceil_div(all.height, side);
    if (std::int64_t{result.cols} * result.rows > kMaxSeparateTiles) {
      lack("{} by {} pieces are more than {}", result.cols, result.rows, kMaxSeparateTiles);
    }
    for (int y = 0; y < all.height; y += side) {
      for (int x = 0; x < all.width; x += side) {
        const Rect window{x - border.width / 2, y - border.height / 2, std::min(side, all.width - x),
                          std::min(side, all.height - y)};
        add_piece(result, window_of(0, fitted, window), match);
      }
    }
    return result;
  }
};

std::vector<SideOutput> aria_side_outputs(const PlanData& plan) {
  const ImageInfo& last = plan.images.back();
  return {mask_of_canvases("pixel_mask", plan, {last.tile_offset + last.tiles}, SideType::boolean),
          {.name = "num_crops", .shape = {}, .values = {std::ranges::max(plan.images, {}, &ImageInfo::tiles).tiles}}};
}

RecipeData read_aria(Config& config) {
  const int side = config.integer("max_image_size");
  if (side != 490 && side != 980) config.reject("max_image_size", "it must be 490 or 980");
  const AriaGeometry geometry{
      .side = side,
      .shortest = config.integer("min_image_size", 0, side),
      .resolutions = config.flag("split_image") ? config.extents("split_resolutions") : std::vector<Size>{},
      .filter = config.filter()};
  return {
      .tensors = {{.geometry = geometry}}, .side_outputs = aria_side_outputs, .patch_size = read_tower_patch(config)};
}

}  // namespace

std::vector<ModelSpec> aria_specs() {
  return {{.classes = {"Aria"},
           .model_types = {{"aria"}},
           .summary = "The image, or its pieces in the best listed resolution, each fitted to a square of black",
           .defaults = {R"({"resample": 3, "max_image_size": 980, "min_image_size": 336, "split_image": false,
                            "split_resolutions": [
                              [490, 980], [490, 1470], [490, 1960], [490, 2450], [490, 2940], [490, 3430], [490, 3920],
                              [980, 1960], [980, 1470], [980, 980], [980, 490], [1470, 490], [1470, 980], [1960, 490],
                              [1960, 980], [2450, 490], [2940, 490], [3430, 490], [3920, 490]]})",
                        kHalfStatistics},
           .read = read_aria,
           .float_images = {.with_pillow = false},
           .stock = {.outputs = {{"pixel_values"}, {"pixel_mask"}, {"num_crops", Form::numbers}}}}};
}

}  // namespace tilefeed::detail
