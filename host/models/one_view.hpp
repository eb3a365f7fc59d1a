// The steps of transformers' base class: a resize, then perhaps a centre crop, then perhaps padding with 0.0.
#pragma once

#include "models/resize_step.hpp"
#include "plan/recipe_data.hpp"

namespace tilefeed::detail {

/// Keeps the centre of `canvas`. A side shorter than the crop is centred on black.
Geometry centre_crop(Canvas canvas, Size tile, Match match);

/// `do_pad` and `pad_size`, which add 0.0 to the right of and below an image that is one tile.
class PadStep {
 public:
  explicit PadStep(const Config& config);

  /// Pads to `pad_size`, if that is set.
  void apply(Geometry& geometry) const;
  /// Without a `pad_size`, the size depends on the batch, so the plan does the padding.
  [[nodiscard]] Padding padding() const { return is_on_ ? Padding::largest_tile : Padding::none; }

 private:
  bool is_on_ = false;
  std::optional<Size> size_;
};

/// Makes the canvas that the crop is taken from.
using FirstStep = std::function<Canvas(Size source, Match match)>;

/// Reads the crop and the padding that follow `first`. `is_fixed` says that `first` gives every image the same size.
RecipeData read_crop_and_pad(Config& config, FirstStep first, bool is_fixed);

/// For a class that keeps all the steps of the base class.
template <BareSize kBare>
RecipeData read_one_view(Config& config) {
  const ResizeStep step(config, kBare);
  return read_crop_and_pad(config, std::bind_front(&ResizeStep::of, step), step.is_fixed());
}

}  // namespace tilefeed::detail
