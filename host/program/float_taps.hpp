// What each output of a pass over floats weighs, by its library's own operations. Build without FMA contraction.
// torch's are those of its x86-64 builds with AVX2, whose compiler fused some multiplies and adds and not others.
#pragma once

#include <vector>

#include "program/program.hpp"

namespace tilefeed::detail {

struct FloatTap {
  int input = 0;
  double weight = 0;  ///< A `float` holds it exactly, unless it is SciPy's.
};

/// The taps of `output`, which counts the outputs that a crop drops, in the order in which they are added up.
/// Not for `nearest`.
std::vector<FloatTap> float_taps(const Pass& pass, int output);

/// The weights at the distances from 0 to the radius.
std::vector<double> blur_weights(const Blur& blur);

/// Whether a pass is one of a pair that weighs four inputs at once.
constexpr bool is_at_once(Arithmetic arithmetic) { return arithmetic >= Arithmetic::torch_at_once; }

/// torch starts a sum with its first product. It rounds this many further products before it adds them, and fuses the
/// multiplies and adds of the rest.
constexpr int unfused_taps(int taps) { return (taps - 1) / 4 * 4; }

}  // namespace tilefeed::detail
