// A pass's weights in the form that the SIMD kernels read.
//
// The kernels resample *lines*: vectors of samples that share their weights. A line is part of a row in a vertical
// pass, and part of a column in a horizontal one. Input line i is widened once, together with line i - 1, into a ring
// of *pairs* of 16-bit samples, so that one multiply-add instruction serves two taps.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "plan/weights.hpp"

namespace tilefeed::detail::cpu {

/// Outputs computed between two refills of the ring, and the side of a transposed block.
inline constexpr int kGroup = 16;

/// Bytes of ring for each sample of a line: two 16-bit samples.
inline constexpr int kPairBytes = 4;

inline constexpr int kLowLimbBits = 8;

/// Two neighbouring taps. A weight is `high * 2^kLowLimbBits + low`, so both limbs fit in 16 bits.
struct TapPair {
  std::int32_t ring_offset_bytes = 0;
  std::array<std::int16_t, 2> low{};
  std::array<std::int16_t, 2> high{};
};

struct PassTable {
  std::shared_ptr<const Weights> weights;
  /// A multiple of kGroup. Input line i is in the slot `(i - weights->begin[0]) % ring_lines`. 0 if the pass is left to
  /// the plain kernels, and then `pairs` is empty.
  int ring_lines = 0;
  int pairs_per_output = 0;  ///< Outputs that need fewer are padded with zero weights.
  std::vector<TapPair> pairs;
};

/// `lanes` is the samples in a line, or 0 if there are no SIMD kernels.
PassTable make_pass_table(const Pass& pass, int lanes);

/// The most inputs under any `outputs` consecutive outputs.
int widest_span(const Weights& weights, int outputs);

}  // namespace tilefeed::detail::cpu
