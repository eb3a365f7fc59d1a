// One view of each image, padded with 0.0 to the right and below, and the `pixel_mask` that tells the two apart.
#pragma once

#include "config/config.hpp"
#include "plan/recipe_data.hpp"

namespace tilefeed::detail {

/// The size to which a batch is padded.
struct MaskedPadding {
  bool is_on = true;
  std::optional<Size> size{};  ///< Nothing for the batch's greatest width and height.
};

/// `pad_size`, if that is set.
MaskedPadding read_pad_size(const Config& config);

/// Makes an image's one tile, of which `Geometry::resized` is the part that the mask covers.
using MaskedView = std::function<Geometry(Size source, Match match)>;

/// A padded plan has `pixel_mask`, int64 [images, height, width], unless the padding is off. `patch` is the side of a
/// token, or 0.
RecipeData with_pixel_mask(MaskedView view, MaskedPadding padding, int patch = 0);

}  // namespace tilefeed::detail
