// The integer weights of a pass, for the fast back ends. The reference computes its own.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "program/program.hpp"

namespace tilefeed::detail {

/// Kept output `i` of a pass weighs the inputs [begin[i], end[i]). Both bounds never decrease with `i`.
struct Weights {
  int stride = 0;  ///< At least the most taps of any output.
  std::vector<int> begin;
  std::vector<int> end;
  std::vector<std::int32_t> values;  ///< `stride` per output, zero after its taps; scaled by 2^kWeightBits.

  [[nodiscard]] const std::int32_t* taps(int output) const {
    return values.data() + static_cast<std::size_t>(output) * stride;
  }
};

Weights compute_weights(const Pass& pass);

/// `compute_weights` through a bounded cache that the process shares. Thread-safe, and usable after `fork`.
std::shared_ptr<const Weights> cached_weights(const Pass& pass);

}  // namespace tilefeed::detail
