// A pass's weights in the form that the SIMD kernels read.
//
// quad_table.hpp has the form for 8-bit dot products. The other kernels resample *lines*: vectors of components that
// share their weights. A line is part of a row in a vertical pass, and part of a column in a horizontal one. Input line
// i is interleaved once, together with line i - 1, into a ring of *pairs* of components, so that one multiply-add
// instruction serves two taps.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "cpu/quad_table.hpp"
#include "program/weights.hpp"

namespace tilefeed::detail::cpu {

/// Outputs computed between two refills of the ring, and the side of a transposed block.
inline constexpr int kGroup = 16;

/// Bytes of ring for each component of a line.
inline constexpr int kPairBytes = 2;

/// Two neighbouring taps. A weight is `high * 2^16 + low`.
struct TapPair {
  std::int32_t ring_offset_bytes = 0;
  std::array<std::int16_t, 2> low{};
  std::array<std::int8_t, 4> high{};  ///< Both limbs twice, since 32 bits are the fastest to broadcast.
};

/// The components of a row that a vertical pass interleaves into quads at a time, so that they stay in L1.
inline constexpr int kChunk = 512;
inline constexpr std::ptrdiff_t kChunkQuadBytes = std::ptrdiff_t{kChunk} * kQuad;

/// Longer filters are left to the plain kernels. Lanczos reaches this at a reduction of about 200.
inline constexpr int kMaxSimdTaps = 1200;

enum class Method { plain, pairs, quads };

/// Only the members for its method and axis are filled.
struct PassTable {
  std::shared_ptr<const Weights> weights;
  Method method = Method::plain;
  int strip_rows = 0;  ///< The most outputs in one job of a vertical pass, or rows of a horizontal one.
  std::size_t scratch_bytes = 0;

  /// A multiple of kGroup. Input line i is in the slot `(i - weights->begin[0]) % ring_lines / lines_per_slot`.
  int ring_lines = 0;
  int lines_per_slot = 1;    ///< 2 for a long horizontal filter, whose pairs do not overlap.
  int pairs_per_output = 0;  ///< Outputs that need fewer are padded with zero weights.
  std::vector<TapPair> pairs;

  RowQuads row_quads;
  ColumnQuads column_quads;
};

/// For kernels of this method and strip height. An extreme reduction gets `Method::plain` instead.
PassTable make_pass_table(const Pass& pass, Method method, int strip_rows);

/// The most inputs under any `outputs` consecutive outputs.
int widest_span(const Weights& weights, int outputs);

}  // namespace tilefeed::detail::cpu
