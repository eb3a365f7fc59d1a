#include "reference/weights.hpp"

#include <algorithm>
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
    const RealTaps real = filter_taps(pass, output);
    Taps& taps = kernel.taps.emplace_back(Taps{.first = real.first, .weights = {}});
    for (const double weight : real.weights) taps.weights.push_back(to_fixed(weight, kernel.bits));
  }
  return kernel;
}

/// The kinds of nearest differ only in how they round a position that lands on a tie.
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
  return pass.filter == Filter::nearest ? nearest_kernel(pass) : filter_kernel(pass);
}

}  // namespace tilefeed::detail::plainly
