#include "program/float_weights.hpp"

#include <algorithm>
#include <cmath>

#include "program/filters.hpp"
#include "program/weights.hpp"

namespace tilefeed::detail {
namespace {

/// The same inputs are picked as from bytes.
FloatWeights nearest_float_weights(const Pass& pass) {
  const Weights picks = compute_weights(pass);
  return {1, picks.begin, picks.end, std::vector(pass.count, 1), picks.begin, std::vector(pass.count, 1.0F), {}};
}

int most_taps(const Pass& pass) {
  const double radius = filter_radius(pass.filter);
  if (pass.arithmetic != Arithmetic::torch) return static_cast<int>(2 * radius);
  const double stretch = std::max(static_cast<double>(pass.in) / pass.out, 1.0);
  // The support is rounded to a `float`, which may take it past the next whole number.
  return static_cast<int>(std::min<double>(2 * std::ceil(radius * stretch * (1 + 0x1p-20)) + 1, pass.in));
}

}  // namespace

FloatWeights compute_float_weights(const Pass& pass) {
  if (pass.filter == Filter::nearest) return nearest_float_weights(pass);
  FloatWeights weights;
  weights.stride = most_taps(pass);
  weights.inputs.resize(static_cast<std::size_t>(weights.stride) * pass.count);
  weights.values.resize(weights.inputs.size());
  for (int i = 0; i < pass.count; ++i) {
    const std::vector<FloatTap> taps = float_taps(pass, pass.first + i);
    int begin = pass.in - 1;
    int end = i == 0 ? 1 : weights.end.back();
    std::size_t at = static_cast<std::size_t>(weights.stride) * i;
    for (const auto& [input, weight] : taps) {
      begin = std::min(begin, input);
      end = std::max(end, input + 1);
      weights.inputs[at] = input;
      weights.values[at++] = static_cast<float>(weight);
      if (is_at_once(pass.arithmetic)) weights.exact_values.push_back(weight);
    }
    weights.begin.push_back(begin);
    weights.end.push_back(end);
    weights.taps.push_back(static_cast<int>(taps.size()));
  }
  // A mirrored edge makes the last outputs reach back.
  for (int i = pass.count - 1; i > 0; --i) weights.begin[i - 1] = std::min(weights.begin[i - 1], weights.begin[i]);
  return weights;
}

}  // namespace tilefeed::detail
