// The resize that transformers' processors share: `do_resize`, `size` and `resample`.
#pragma once

#include "config/config.hpp"
#include "plan/geometry.hpp"

namespace tilefeed::detail {

/// Rounds each side towards zero, as Python's `int` does.
/// @throws std::invalid_argument if a side is above kMaxSide.
Size truncated(double width, double height);

/// transformers' `get_size_with_aspect_ratio`. The short side becomes `shortest`, or less if the long one would pass
/// `longest`, which is 0 for no limit.
Size with_edges(Size source, int shortest, int longest);

/// The largest size of the source's shape that fits in `box`, truncated.
Size fitted_in(Size source, Size box);

/// Raises each side to a multiple.
/// @throws std::invalid_argument if a side becomes more than kMaxSide.
Size rounded_up(Size size, int multiple);

/// DPT's rule. Each side is scaled to `size`, or with `keeps_shape` both by the factor that is nearer 1, and then goes
/// to the nearest multiple.
Size nearest_multiples(Size source, Size size, bool keeps_shape, double multiple);

/// For a class that takes no other form of `size`. It ignores a `longest_edge`.
int read_shortest_edge(const Config& config);

class ResizeStep {
 public:
  ResizeStep(const Config& config, BareSize bare);

  /// Whether every image gets the same size.
  [[nodiscard]] bool is_fixed() const { return size_.width != 0; }
  void apply(Canvas& canvas, Match match) const;
  /// The whole source after this step.
  [[nodiscard]] Canvas of(Size source, Match match) const {
    return resized_source(source, target(source), filter_, match);
  }
  [[nodiscard]] Size target(Size source) const;

 private:
  SizeDict size_;  ///< Empty if the step is off.
  Filter filter_ = Filter::bilinear;
};

}  // namespace tilefeed::detail
