// The resize that transformers' processors share: `do_resize`, `size` and `resample`.
#pragma once

#include "config/config.hpp"
#include "plan/geometry.hpp"

namespace tilefeed::detail {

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

 private:
  [[nodiscard]] Size target(Size source) const;

  SizeDict size_;  ///< Empty if the step is off.
  Filter filter_ = Filter::bilinear;
};

}  // namespace tilefeed::detail
