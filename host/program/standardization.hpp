// From an image's two sums to its normalisation, by NumPy's operations. Device code calls these too.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/numbers.hpp"
#include "program/values.hpp"

namespace tilefeed::detail {

/// NumPy divides a float32 sum in `double`.
TILEFEED_HOST_DEVICE inline float average(float sum, std::int64_t count) {
  return static_cast<float>(sum / static_cast<double>(count));
}

/// `squares` is the sum of the squared distances from `mean`. As in TensorFlow, the deviation has a floor.
TILEFEED_HOST_DEVICE inline Normalization standardization(float mean, float squares, std::int64_t count) {
  const auto least = static_cast<float>(1 / std::sqrt(static_cast<double>(count)));
  const float deviation = std::max(std::sqrt(average(squares, count)), least);
  return {1, {mean, mean, mean}, {deviation, deviation, deviation}};
}

}  // namespace tilefeed::detail
