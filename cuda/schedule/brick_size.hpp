// Chooses a chain's brick size from a model of the instructions that it will run.
#pragma once

#include <optional>
#include <vector>

#include "cuda/kernels/tables.hpp"
#include "cuda/schedule/machine.hpp"

namespace tilefeed::detail {

struct ChainShape {
  Size input;
  std::vector<Pass> passes;
  int planes = 1;
  bool reads_scratch = false;
  bool writes_scratch = false;
  /// Whether the last pass is the first pass of a child canvas. Bricks then divide the level before that pass, and that
  /// level has a halo.
  bool forks = false;
  Size granule{1, 1};  ///< Bricks are multiples of it where they can be, so that none shares a patch with another.

  [[nodiscard]] int levels() const { return static_cast<int>(passes.size()) + 1; }
  [[nodiscard]] int brick_level() const { return levels() - (forks ? 2 : 1); }
  /// Loads start at a multiple of this many pixels.
  [[nodiscard]] int load_alignment() const { return reads_scratch ? 16 : 4; }
  [[nodiscard]] Size size_at(int level) const;
};

struct BrickChoice {
  Size brick;
  double cost = 0;        ///< In warp instructions; traffic is counted by the instructions that take as long.
  bool wasteful = false;  ///< Halos and part-filled blocks cost so much that another cut may be better.
};

/// The cheapest brick size whose buffers fit in shared memory, if there is one.
std::optional<BrickChoice> choose_brick_size(const ChainShape& shape, const Machine& machine);

/// The layout of a level of at most `size`, at a base of 0.
Buffer buffer_for(Size size, int planes);

/// Shared memory for that level, which a pass along `axis` reads in windows of `slices` (0 if no pass does).
int level_bytes(Size size, int planes, Axis axis, int slices);

struct PassSplit {
  int bits = 0;  ///< The value for PassTable::split_bits.
  double cost = 0;
};

/// How the warps best share a pass that leaves `out`.
PassSplit split_pass(Axis axis, int slices, Size out, int planes, const Machine& machine);

}  // namespace tilefeed::detail
