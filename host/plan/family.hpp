// What a model family provides: geometry from a size, with no pixel touched and no layout chosen.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "plan/program.hpp"

namespace tilefeed::detail {

/// A grid of output tiles, in row-major order, that shows one canvas. What the canvas does not cover is filled.
struct Frame {
  int canvas = 0;
  int cols = 1;
  int rows = 1;
  int x = 0;  ///< Where the canvas starts in the grid.
  int y = 0;
  int fill = kFillColour;
  std::array<int, 3> colour{};
};

struct Geometry {
  std::vector<Canvas> canvases;
  std::vector<Frame> frames;  ///< In output order.
  Size tile;
  Size resized;
  int rows = 0;
  int cols = 0;
  std::int64_t tokens = 0;
};

class Family {
 public:
  virtual ~Family() = default;
  /// @throws std::invalid_argument, with the cause, where the model's own processor refuses the size.
  [[nodiscard]] virtual Geometry geometry(Size source, Match match) const = 0;
  [[nodiscard]] virtual std::vector<SideOutput> side_outputs(std::span<const ImageInfo> images) const = 0;
};

struct RecipeData {
  std::shared_ptr<const Family> family;
  Match match = Match::pillow13;
  Normalization normalization;
  int patch_size = 0;
  Layout native_layout = Layout::chw;
  std::array<std::shared_ptr<const Values>, 4> values{};  ///< By DType. Recipe's constructor fills it.
};

/// @throws std::invalid_argument, naming the setting, if `value` is not in [1, kMaxSide].
void check_side(const char* name, int value);

/// A canvas that is the whole of its parent, before any pass.
Canvas whole(int parent, Size size);

/// Appends the passes that resize `canvas` to `target`, in the order that `match` runs them.
/// @throws std::invalid_argument if a side of `target` is not in [1, kMaxSide].
void resize(Canvas& canvas, Size target, Filter filter, Match match);

/// Keeps only `window` of `canvas`, so that nothing outside it is computed.
void crop(Canvas& canvas, Rect window);

}  // namespace tilefeed::detail
