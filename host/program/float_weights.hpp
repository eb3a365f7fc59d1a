// The taps of a pass over floats as tables, for the fast back ends.
#pragma once

#include <vector>

#include "program/float_taps.hpp"

namespace tilefeed::detail {

/// Kept output `i` of a pass has `taps[i]` taps, whose inputs lie in [begin[i], end[i]). Neither bound decreases with
/// `i`. The other tables have `stride` entries for each output, in the order of `float_taps`.
struct FloatWeights {
  int stride = 0;
  std::vector<int> begin;
  std::vector<int> end;
  std::vector<int> taps;
  std::vector<int> inputs;
  std::vector<float> values;
  std::vector<double> exact_values;  ///< Only for a pass that `is_at_once`.
};

FloatWeights compute_float_weights(const Pass& pass);

}  // namespace tilefeed::detail
