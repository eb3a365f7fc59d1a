// The geometry steps for canvases that compute in floats. `crop` and the other steps of geometry.hpp work on them too.
#pragma once

#include "plan/geometry.hpp"

namespace tilefeed::detail {

/// The arguments of `torch.nn.functional.interpolate`, and the state of torch that shows in its result.
struct TorchResize {
  Filter filter = Filter::bilinear;
  bool antialias = true;
  bool aligns_corners = false;
  bool has_one_thread = false;  ///< It matters only if `depends_on_threads`, and only for three channels.

  [[nodiscard]] bool depends_on_threads() const { return filter == Filter::bilinear && !antialias; }
};

/// Appends the passes with which torch resizes a canvas, of floats or of bytes.
/// @throws std::invalid_argument if a side of `target` is not in [1, kMaxSide], or torch lacks the filter.
void resize_as_torch(Canvas& canvas, Size target, const TorchResize& how);

/// Appends to a canvas of floats a pair of passes whose `arithmetic` weighs four inputs at once.
/// @throws std::invalid_argument if a side of `target` is not in [1, kMaxSide].
void resize_at_once(Canvas& canvas, Size target, Arithmetic arithmetic);

}  // namespace tilefeed::detail
