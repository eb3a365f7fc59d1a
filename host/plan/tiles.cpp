#include "plan/tiles.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace tilefeed::detail {
namespace {

constexpr double kMaxMaskValues = 0x1p31;

Geometry geometry_of(const PlanData& plan, const ImageInfo& image) {
  const RecipeData& recipe = plan.recipe.data();
  return recipe.tensors.front().geometry(image.source, recipe.match);
}

}  // namespace

std::int64_t count_tiles(const Geometry& geometry) {
  std::int64_t tiles = 0;
  for (const Grid& grid : geometry.grids) tiles += tiles_in(grid);
  return tiles;
}

void add_tile(Geometry& geometry, const Canvas& canvas) { add_tile(geometry, one_tile(canvas)); }

void add_tile(Geometry& geometry, const Geometry& other) {
  Grid& grid = geometry.grids.emplace_back(other.grids.front());
  grid.canvas = static_cast<int>(geometry.canvases.size());
  if (other.tile != geometry.tile) grid.tile = other.tile;
  geometry.canvases.push_back(other.canvases.front());
}

std::vector<Size> tile_sizes(const Geometry& geometry) {
  std::vector<Size> sizes;
  for (const Grid& grid : geometry.grids) sizes.insert(sizes.end(), tiles_in(grid), tile_of(geometry, grid));
  return sizes;
}

std::vector<Size> tile_sizes(const PlanData& plan) {
  const bool mixed = plan.recipe.data().tensors.front().batching.mixed;
  std::vector<Size> sizes;
  for (const ImageInfo& image : plan.images) {
    if (mixed) {
      std::ranges::copy(tile_sizes(geometry_of(plan, image)), std::back_inserter(sizes));
    } else {
      sizes.insert(sizes.end(), image.tiles, image.tile);
    }
  }
  return sizes;
}

SideOutput tiles_per_image(std::string name, const PlanData& plan) {
  return per_image(std::move(name), plan, [](const ImageInfo& image) { return image.tiles; });
}

decltype(TensorRule::reshape) stack_samples(const char* samples, const char* images) {
  return [samples, images](std::vector<std::int64_t>& shape, const PlanData& plan) {
    if (!plan.padded) return;
    const auto [fewest, most] = std::ranges::minmax(plan.images_per_sample);
    if (fewest != most) {
      refuse("the {} have from {} to {} {}, which this model's processor does not pad", samples, fewest, most, images);
    }
    shape.front() = most;
    shape.insert(shape.begin(), std::ssize(plan.images_per_sample));
  };
}

SideOutput per_tile(std::string name, const PlanData& plan, int unit, SideType type) {
  const std::vector<Size> sizes = tile_sizes(plan);
  SideOutput output{.name = std::move(name), .shape = {std::ssize(sizes), 2}, .values = {}, .type = type};
  for (const Size size : sizes) output.values.insert(output.values.end(), {size.height / unit, size.width / unit});
  return output;
}

SideOutput mask_of_canvases(std::string name, const PlanData& plan, std::vector<std::int64_t> slots, SideType type) {
  const auto [width, height] = plan.images.front().tile;
  SideOutput mask{.name = std::move(name), .shape = std::move(slots), .values = {}, .type = type};
  mask.shape.insert(mask.shape.end(), {height, width});
  double count = 1;
  for (const std::int64_t side : mask.shape) count *= static_cast<double>(side);
  if (count > kMaxMaskValues) refuse("{} would have more than 2^31 values; plan fewer images at once", mask.name);
  mask.values.resize(static_cast<std::size_t>(count));
  for (const ImageInfo& image : plan.images) {
    const Geometry geometry = geometry_of(plan, image);
    std::int64_t top = image.tile_offset * height;
    for (const Grid& grid : geometry.grids) {
      const Size shown = size_shown(geometry, grid);
      for (int y = grid.y; y < grid.y + shown.height; ++y) {
        std::fill_n(mask.values.begin() + (top + y) * width + grid.x, shown.width, 1);
      }
      top += height;
    }
  }
  return mask;
}

}  // namespace tilefeed::detail
