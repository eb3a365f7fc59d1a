#pragma once

#include <span>

#include "tilefeed/image.hpp"
#include "tilefeed/plan.hpp"
#include "tilefeed/recipe.hpp"

namespace tilefeed {

struct ResizeOptions {
  Filter filter = Filter::bicubic;  ///< Pillow's default.
  /// The format of the output, whose rows are packed: `rgb` is [images, height, width, 3], `planar_rgb` is
  /// [images, 3, height, width], and `gray`, which takes gray images only, is [images, 1, height, width].
  PixelFormat format = PixelFormat::rgb;
  Match match = Match::pillow13;
};

/// Plans Pillow's `Image.resize` of each image to `target`: bytes in, the same bytes as Pillow's out, on any back end.
/// @throws std::invalid_argument if the batch is empty, or a size or an option is out of range.
Plan make_resize_plan(std::span<const Size> sizes, Size target, const ResizeOptions& options = {});

}  // namespace tilefeed
