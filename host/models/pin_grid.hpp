// LLaVA-NeXT's tiling: a thumbnail, then the image centred on black in the best of a list of grids.
#pragma once

#include <span>
#include <vector>

#include "models/resize_step.hpp"

namespace tilefeed::detail {

/// The pinpoint that keeps the most of the image's pixels, then the smallest, then the first.
Size best_pinpoint(Size size, std::span<const Size> pinpoints);

/// The largest size of this shape within `box`, with the other side rounded up.
Size fit_inside(Size size, Size box);

class PinGrid {
 public:
  explicit PinGrid(const Config& config);

  [[nodiscard]] Size pinpoint(Size source) const { return best_pinpoint(source, pinpoints_); }
  [[nodiscard]] Geometry geometry(Size source, Match match) const;
  /// The resize and the crop that each piece goes through, the thumbnail included, to become a tile.
  [[nodiscard]] Geometry tile_of(Canvas piece, Match match) const;
  [[nodiscard]] Geometry thumbnail(Size source, Match match) const;

 private:
  void append_tile(Geometry& geometry, const Canvas& piece, Match match) const;

  ResizeStep resize_;
  std::optional<Size> crop_size_;
  Size thumbnail_;
  int piece_side_ = 0;  ///< The pieces at the right and bottom of a pinpoint may be smaller.
  std::vector<Size> pinpoints_;
  Filter filter_;
};

}  // namespace tilefeed::detail
