// Pillow's and torch's filter functions, operation for operation. Build without FMA contraction.
#pragma once

#include <cmath>
#include <numbers>

#include "program/program.hpp"

namespace tilefeed::detail {

constexpr double filter_radius(Filter filter) {
  switch (filter) {
    case Filter::lanczos:
      return 3;
    case Filter::bicubic:
      return 2;
    case Filter::bilinear:
    case Filter::hamming:
      return 1;
    default:
      return 0.5;
  }
}

inline double sinc(double x) {
  const double angle = x * std::numbers::pi;
  return x == 0 ? 1 : std::sin(angle) / angle;
}

/// Keys' cubic with a = -0.5, at the distance `d`. torch's builds fuse its multiplies and adds.
inline double cubic(double d, Arithmetic arithmetic) {
  if (d >= 2) return 0;
  if (arithmetic == Arithmetic::pillow) return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : (((d - 5) * d + 8) * d - 4) * -0.5;
  return d < 1 ? std::fma(std::fma(1.5, d, -2.5) * d, d, 1) : std::fma(std::fma(d - 5, d, 8), d, -4) * -0.5;
}

/// What torch weighs with when it does not antialias: a triangle, or Keys' cubic with a = -0.75.
inline double aliased_filter_value(Filter filter, double x) {
  const double d = std::abs(x);
  if (d >= filter_radius(filter)) return 0;
  if (filter == Filter::bilinear) return 1 - d;
  return d < 1 ? std::fma(std::fma(1.25, d, -2.25) * d, d, 1)
               : std::fma(std::fma(std::fma(-0.75, d, 3.75), d, -6), d, 3);
}

/// Not for `nearest`, which picks a component and weighs nothing.
inline double filter_value(Filter filter, double x, Arithmetic arithmetic = Arithmetic::pillow) {
  const double d = std::abs(x);
  switch (filter) {
    case Filter::lanczos:
      return -3 <= x && x < 3 ? sinc(x) * sinc(x / 3) : 0;
    case Filter::bicubic:
      return cubic(d, arithmetic);
    case Filter::bilinear:
      return d < 1 ? 1 - d : 0;
    case Filter::hamming:  // The constants are floats in Pillow.
      return d == 0 ? 1 : d < 1 ? sinc(d) * (double{0.54F} + double{0.46F} * std::cos(d * std::numbers::pi)) : 0;
    default:
      return -0.5 < x && x <= 0.5 ? 1 : 0;
  }
}

}  // namespace tilefeed::detail
