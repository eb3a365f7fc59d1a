#include "reference/weights.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "program/filters.hpp"

namespace tilefeed::detail::plainly {
namespace {

struct RealTaps {
  int first = 0;
  std::vector<double> weights;
};

RealTaps filter_taps(const Pass& pass, int output) {
  const double scale = static_cast<double>(pass.in) / pass.out;
  const double stretch = std::max(scale, 1.0);
  const double support = filter_radius(pass.filter) * stretch;
  const double center = (output + 0.5) * scale;
  RealTaps taps{.first = std::max(static_cast<int>(center - support + 0.5), 0), .weights = {}};
  const int end = std::min(static_cast<int>(center + support + 0.5), pass.in);
  for (int x = taps.first; x < end; ++x) {
    taps.weights.push_back(filter_value(pass.filter, (x - center + 0.5) * (1 / stretch), pass.arithmetic));
  }
  const double sum = std::accumulate(taps.weights.begin(), taps.weights.end(), 0.0);
  for (double& weight : taps.weights) weight /= sum != 0 ? sum : 1;
  return taps;
}

int to_fixed(double weight, int bits) { return static_cast<int>(weight * (1 << bits) + std::copysign(0.5, weight)); }

Taps rounded(const RealTaps& real, int bits) {
  Taps taps{.first = real.first, .weights = {}};
  for (const double weight : real.weights) taps.weights.push_back(to_fixed(weight, bits));
  return taps;
}

/// torch keeps as many bits as leave the largest weight of any output, kept or not, in an `int16_t`.
int fraction_bits(const Pass& pass) {
  int bits = kWeightBits;
  if (pass.arithmetic == Arithmetic::pillow) return bits;
  for (int output = 0; output < pass.out; ++output) {
    for (const double weight : filter_taps(pass, output).weights) {
      while (to_fixed(weight, bits) > std::numeric_limits<std::int16_t>::max()) --bits;
    }
  }
  return bits;
}

Kernel filter_kernel(const Pass& pass) {
  Kernel kernel{.bits = fraction_bits(pass), .taps = {}};
  for (int output = 0; output < pass.out; ++output) {
    kernel.taps.push_back(rounded(filter_taps(pass, output), kernel.bits));
  }
  return kernel;
}

/// torch without antialiasing. The edges repeat, and `largest` rises to each weight while it is being added up.
RealTaps aliased_taps(const Pass& pass, int output, double& largest) {
  const bool is_cubic = pass.filter == Filter::bicubic;
  const double center = std::fma(static_cast<double>(pass.in) / pass.out, output + 0.5, -0.5);
  const double position = is_cubic || center > 0 ? center : 0;
  const int below = std::min(static_cast<int>(std::floor(static_cast<float>(position))), pass.in - 1);
  const double past = std::min(std::max(position - below, 0.0), 1.0);
  std::map<int, double> by_input;
  for (const int offset : is_cubic ? std::vector{-1, 0, 1, 2} : std::vector{0, 1}) {
    const int input = std::max(std::min(below + offset, pass.in - 1), 0);
    by_input[input] += aliased_filter_value(pass.filter, offset - past);
    largest = std::max(largest, by_input[input]);
  }
  RealTaps taps{.first = by_input.begin()->first, .weights = {}};
  for (const auto& [input, weight] : by_input) taps.weights.push_back(weight);
  return taps;
}

Kernel aliased_kernel(const Pass& pass) {
  double largest = 0;
  std::vector<RealTaps> outputs(pass.out);
  for (int output = 0; output < pass.out; ++output) outputs[output] = aliased_taps(pass, output, largest);
  Kernel kernel{.bits = kWeightBits, .taps = {}};
  while (to_fixed(largest, kernel.bits) > std::numeric_limits<std::int16_t>::max()) --kernel.bits;
  for (const RealTaps& real : outputs) kernel.taps.push_back(rounded(real, kernel.bits));
  return kernel;
}

/// But for `torch_floor`, the kinds of nearest differ only in how they round a position that lands on a tie.
Kernel nearest_kernel(const Pass& pass) {
  Kernel kernel{.bits = 1, .taps = {}};
  const double scale = static_cast<double>(pass.in) / pass.out;
  const float float_scale = static_cast<float>(pass.in) / static_cast<float>(pass.out);
  double running = scale / 2;
  for (int output = 0; output < pass.out; ++output, running += scale) {
    const float center = static_cast<float>(output) + 0.5F;
    double position = running;
    if (pass.arithmetic == Arithmetic::kopitiam) {
      position = (output + 0.5) * pass.in / pass.out;
    } else if (pass.arithmetic == Arithmetic::torch_floor) {
      position = static_cast<float>(output) * float_scale;
    } else if (pass.arithmetic == Arithmetic::torch_small_target) {
      position = center * float_scale;
    } else if (pass.arithmetic == Arithmetic::torch) {
      position = std::fma(center, float_scale, -0.5F) + 0.5F;
    }
    kernel.taps.push_back({std::min(static_cast<int>(position), pass.in - 1), {1 << kernel.bits}});
  }
  return kernel;
}

}  // namespace

Kernel kernel_of(const Pass& pass) {
  if (pass.arithmetic == Arithmetic::torch_aliased) return aliased_kernel(pass);
  return pass.filter == Filter::nearest ? nearest_kernel(pass) : filter_kernel(pass);
}

}  // namespace tilefeed::detail::plainly
