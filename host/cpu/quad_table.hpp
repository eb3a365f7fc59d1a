// A pass's weights for CPUs with 8-bit dot products, whose 32-bit lanes each weigh a *quad* of four components.
// A weight is three signed bytes, its *limbs*: `low + middle * 2^8 + high * 2^16`.
#pragma once

#include <hwy/aligned_allocator.h>

#include <array>
#include <cstdint>
#include <vector>

#include "program/weights.hpp"

namespace tilefeed::detail::cpu {

inline constexpr int kQuad = 4;
inline constexpr int kLimbs = 3;

/// The bytes of a vector, and its lanes.
inline constexpr int kWindow = 64;
inline constexpr int kQuadLanes = kWindow / kQuad;

/// For a horizontal pass. A *block* is the outputs that share a vector of sums, each in `lanes_per_output` lanes. In
/// each round it loads a window of the row, and permutes that so that every output's lanes hold its next taps.
struct RowQuads {
  struct Block {
    int start = 0;   ///< The input at which the first window starts.
    int rounds = 1;  ///< How many rounds have weights in this block.
  };

  int lanes_per_output = 1;   ///< The least power of two at which a round's taps fit a window.
  int rounds = 0;             ///< The most rounds that any block has.
  bool one_window = false;    ///< Whether the first window holds the taps of all rounds.
  std::vector<Block> blocks;  ///< Padded to a multiple of kQuadLanes outputs.
  /// For each block, vectors: the permutation, then each round's limbs.
  hwy::AlignedFreeUniquePtr<std::uint8_t[]> vectors;

  [[nodiscard]] std::ptrdiff_t block_bytes() const { return std::ptrdiff_t{kWindow} * (1 + kLimbs * rounds); }
};

/// For a vertical pass. Quad q is the input rows [4q, 4q + 4), so all outputs share one interleaving of them.
struct ColumnQuads {
  int stride = 0;                   ///< Words for each output.
  std::vector<std::int32_t> words;  ///< The limbs of each quad that the output's taps touch.
};

RowQuads make_row_quads(const Weights& weights);
ColumnQuads make_column_quads(const Weights& weights);

}  // namespace tilefeed::detail::cpu
