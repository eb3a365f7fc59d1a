#include "models/one_view.hpp"

#include <algorithm>

#include "models/spec.hpp"

namespace tilefeed::detail {

Geometry centre_crop(Canvas canvas, Size tile, Match match) {
  const Size resized = canvas.size;
  const Size kept{std::min(resized.width, tile.width), std::min(resized.height, tile.height)};
  crop(canvas, {(resized.width - kept.width) / 2, (resized.height - kept.height) / 2, kept.width, kept.height});
  // Pillow's processors put an odd pixel of black before the image, and torchvision's after it.
  const int odd = match == Match::torchvision ? 0 : 1;
  Geometry result =
      one_tile_on(canvas, tile, (tile.width - kept.width + odd) / 2, (tile.height - kept.height + odd) / 2);
  result.resized = resized;
  return result;
}

PadStep::PadStep(const Config& config) : is_on_(config.flag("do_pad")) {
  if (is_on_ && config.is_set("pad_size")) size_ = config.extent("pad_size");
}

void PadStep::apply(Geometry& geometry) const {
  if (size_) pad_with_zeros(geometry, *size_);
}

RecipeData read_crop_and_pad(Config& config, FirstStep first, bool is_fixed) {
  const auto crop_size = config.flag("do_center_crop") ? std::optional(config.extent("crop_size")) : std::nullopt;
  const PadStep pad(config);
  const int patch = read_tower_patch(config);
  const auto geometry = [=, first = std::move(first)](Size source, Match match) {
    const Canvas canvas = first(source, match);
    Geometry result = centre_crop(canvas, crop_size.value_or(canvas.size), match);
    pad.apply(result);
    result.tokens = squares_in(result.tile, patch);
    return result;
  };
  const Batching batching{.padding = pad.padding(), .ragged = !crop_size && !is_fixed};
  return {.tensors = {{.geometry = geometry, .batching = batching}}, .patch_size = patch};
}

}  // namespace tilefeed::detail
