#include "models/pixel_mask.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/system.hpp"

namespace tilefeed::detail {
namespace {

/// 32 GiB, which is thousands of images at any detector's size.
constexpr std::int64_t kMaxMaskValues = std::int64_t{1} << 32;

/// The mask is two thirds as large as float32 pixels, so each value is written once, as part of a copied row.
std::vector<SideOutput> pixel_mask(const PlanData& plan) {
  if (!plan.padded) return {};
  const Size tile = plan.images.front().tile;
  const std::int64_t count = std::ssize(plan.images) * tile.height * tile.width;
  if (count > kMaxMaskValues) refuse("pixel_mask would have {} values; the most is {}", count, kMaxMaskValues);

  std::vector<SideOutput> outputs(1);
  SideOutput& mask = outputs.front();
  mask.name = "pixel_mask";
  mask.shape = {std::ssize(plan.images), tile.height, tile.width};
  reserve_fresh(mask.values, count);

  // Every row of the mask is a window on a run of ones followed by a run of zeros.
  std::vector<std::int64_t> runs(2 * static_cast<std::size_t>(tile.width));
  std::fill_n(runs.begin(), tile.width, 1);
  for (const ImageInfo& image : plan.images) {
    for (int y = 0; y < tile.height; ++y) {
      const auto row = runs.begin() + tile.width - (y < image.resized.height ? image.resized.width : 0);
      mask.values.insert(mask.values.end(), row, row + tile.width);
    }
  }
  return outputs;
}

}  // namespace

MaskedPadding read_pad_size(const Config& config) {
  return {.size = config.is_set("pad_size") ? std::optional(config.extent("pad_size")) : std::nullopt};
}

RecipeData with_pixel_mask(MaskedView view, MaskedPadding padding, int patch) {
  const auto geometry = [=, view = std::move(view)](Size source, Match match) {
    Geometry result = view(source, match);
    if (padding.size) pad_with_zeros(result, *padding.size);
    result.tokens = squares_in(result.tile, patch);
    return result;
  };
  const Batching batching{.padding = padding.is_on ? Padding::largest_tile : Padding::none, .ragged = !padding.size};
  RecipeData recipe{.tensors = {{.geometry = geometry, .batching = batching}}, .patch_size = patch};
  if (padding.is_on) recipe.side_outputs = pixel_mask;
  return recipe;
}

}  // namespace tilefeed::detail
