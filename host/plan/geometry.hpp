// What one image becomes in one tensor, and the steps that work it out from a size. No pixel is touched here.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "program/program.hpp"

namespace tilefeed::detail {

/// Tiles of the output, in row-major order, that together show one canvas. What the canvas does not cover is filled.
struct Grid {
  int canvas = 0;
  int cols = 1;
  int rows = 1;
  int x = 0;  ///< Where the canvas starts in the grid.
  int y = 0;
  std::array<int, 3> colour{};
  /// If set, the colour fills only this part of the grid, and the rest is padding of 0.0.
  std::optional<Rect> unpadded{};
  std::optional<Size> tile{};  ///< If its tiles differ from the geometry's. See `Batching::mixed`.
};

struct Geometry {
  std::vector<Canvas> canvases;
  std::vector<Grid> grids;  ///< In output order. An image that adds nothing to the tensor has none.
  Size tile;
  // The rest are reported in ImageInfo.
  Size resized;
  int rows = 0;
  int cols = 0;
  std::int64_t tokens = 0;
};

/// @throws std::invalid_argument, naming the setting, if `value` is not in [1, kMaxSide].
void check_side(const char* name, int value);

/// A canvas that is the whole of its parent, before any pass.
Canvas whole(std::optional<int> parent, Size size);

/// A canvas that is `window` of its parent, which has `size`. It has `colour` where the window reaches past the parent.
Canvas window_of(std::optional<int> parent, Size size, Rect window, std::array<int, 3> colour = {});

/// A canvas that is its parent, centred on a square of `colour`. An odd pixel of the border comes last.
Canvas squared(std::optional<int> parent, Size size, std::array<int, 3> colour);

/// The whole source, turned by a quarter, clockwise.
Canvas turned_source(Size source);

/// The whole source, extended to `size` by its reflection to the right and below.
Canvas mirrored_source(Size source, Size size);

/// Appends the passes that resize `canvas` to `target`, in the order that `match` runs them.
/// @throws std::invalid_argument if a side of `target` is not in [1, kMaxSide], or `match` lacks the filter.
void resize(Canvas& canvas, Size target, Filter filter, Match match);

/// The whole source, resized once.
Canvas resized_source(Size source, Size target, Filter filter, Match match);

/// Keeps only `window` of `canvas`, so that nothing outside it is computed.
void crop(Canvas& canvas, Rect window);

/// An image that is one tile.
Geometry one_tile(const Canvas& canvas, std::int64_t tokens = 0);

/// An image that is one tile, with `canvas` at (x, y) and `colour` around it.
Geometry one_tile_on(const Canvas& canvas, Size tile, int x, int y, std::array<int, 3> colour = {});

/// Enlarges the tiles to `tile` with 0.0, which is added after normalising. The old tile's corner moves to (x, y).
/// Each grid must be one tile.
/// @throws std::invalid_argument if the old tile does not fit.
void pad_with_zeros(Geometry& geometry, Size tile, int x = 0, int y = 0);

/// How many whole squares of `side` fit in `size`; 0 if `side` is 0, which stands for a side that is not known.
std::int64_t squares_in(Size size, int side);

}  // namespace tilefeed::detail
