#include "program/fast_lanczos.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

// The loops below are plain C++ that the compiler vectorises; on x86-64 it does so once more for AVX2 with FMA.
// ThreadSanitizer cannot run the resolver that picks between the two.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define TILEFEED_VECTOR_CLONES __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define TILEFEED_VECTOR_CLONES
#endif

namespace tilefeed::detail {
namespace {

/// Outputs weighed side by side.
constexpr int kLanes = 32;

/// In units of the last place of an integer weight. The polynomial and the roundings stay below 1e-6 of one.
constexpr double kTieMargin = 1e-4;

/// With s = sin(a) and a = pi x / 3, sin(3a) = s (3 - 4 s^2). So Lanczos is q^2 (1 - 4/3 s^2) with q = s / a, and q is
/// a power series in a^2 that needs no division. The first term left out is below 3e-15 for |x| <= 3.
inline double lanczos(double x) {
  constexpr int kTerms = 13;
  constexpr auto kSeries = [] {
    std::array<double, kTerms> series{1};
    for (int n = 1; n < kTerms; ++n) series[n] = -series[n - 1] / (2 * n * (2 * n + 1));
    return series;
  }();
  const double a2 = x * x * (std::numbers::pi * std::numbers::pi / 9);
  double q = kSeries[kTerms - 1];
#pragma GCC unroll 16
  for (int n = kTerms - 2; n >= 0; --n) q = q * a2 + kSeries[n];
  const double q2 = q * q;
  return q2 * (1 - 4.0 / 3 * q2 * a2);
}

struct Lanes {
  std::array<double, kLanes> offset{};  ///< Of the first tap from the centre.
  std::array<double, kLanes> taps{};
  std::array<double, kLanes> worst{};  ///< The furthest that rounding moved a weight.
};

/// `real` and `rounded` are [tap][lane].
TILEFEED_VECTOR_CLONES void weigh_lanes(Lanes& __restrict lanes, int taps, int bits, double shrink,
                                        double* __restrict real, std::int32_t* __restrict rounded) {
  std::array<double, kLanes> sum{};
  for (int tap = 0; tap < taps; ++tap) {
    double* row = real + static_cast<std::size_t>(tap) * kLanes;
    for (int lane = 0; lane < kLanes; ++lane) {
      const double value = lanczos((lanes.offset[lane] + tap) * shrink);
      row[lane] = tap < lanes.taps[lane] ? value : 0;
      sum[lane] += row[lane];
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) sum[lane] = (1 << bits) / sum[lane];
  for (std::size_t row = 0; row < static_cast<std::size_t>(taps) * kLanes; row += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const double scaled = real[row + lane] * sum[lane];
      rounded[row + lane] = static_cast<std::int32_t>(scaled + std::copysign(0.5, scaled));
      const double moved = std::abs(scaled - rounded[row + lane]);
      lanes.worst[lane] = moved > lanes.worst[lane] ? moved : lanes.worst[lane];
    }
  }
}

}  // namespace

std::vector<int> weigh_lanczos_quickly(const Pass& pass, int bits, Weights& weights) {
  std::vector<int> undecided;
  if (pass.count < kLanes) {  // Idle lanes would cost more than libm, and up to kLanes times the memory.
    for (int i = 0; i < pass.count; ++i) undecided.push_back(i);
    return undecided;
  }
  const double scale = static_cast<double>(pass.in) / pass.out;
  const auto stride = static_cast<std::size_t>(weights.stride);
  std::vector<double> real(stride * kLanes);
  std::vector<std::int32_t> rounded(stride * kLanes);
  for (int first = 0; first < pass.count; first += kLanes) {
    const int count = std::min(kLanes, pass.count - first);
    Lanes lanes;
    for (int lane = 0; lane < kLanes; ++lane) {
      const int i = first + std::min(lane, count - 1);
      lanes.offset[lane] = weights.begin[i] - (pass.first + i + 0.5) * scale + 0.5;
      lanes.taps[lane] = weights.end[i] - weights.begin[i];
    }
    weigh_lanes(lanes, weights.stride, bits, 1 / std::max(scale, 1.0), real.data(), rounded.data());
    for (int lane = 0; lane < count; ++lane) {
      std::int32_t* values = weights.values.data() + (first + lane) * stride;
      for (std::size_t tap = 0; tap < stride; ++tap) values[tap] = rounded[tap * kLanes + lane];
      if (lanes.worst[lane] > 0.5 - kTieMargin) undecided.push_back(first + lane);
    }
  }
  return undecided;
}

}  // namespace tilefeed::detail
