// Chooses the bricks in which two passes over floats run, from a model of the instructions that they take.
#pragma once

#include <optional>
#include <vector>

#include "cuda/kernels/float_tables.hpp"
#include "program/float_weights.hpp"

namespace tilefeed::detail {

struct FloatBricks {
  Size brick;
  Size inputs;  ///< The most that a brick reads.
  int shared_bytes = 0;
};

/// The inputs under each run of `side` outputs.
std::vector<Range> float_spans(const FloatWeights& weights, int side);

/// The cheapest bricks that fit in `shared_bytes`, if there are any.
std::optional<FloatBricks> choose_float_bricks(const FloatWeights& across, const FloatWeights& down, int planes,
                                               int shared_bytes);

}  // namespace tilefeed::detail
