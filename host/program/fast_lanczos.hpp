#pragma once

#include <vector>

#include "program/weights.hpp"

namespace tilefeed::detail {

/// Fills `weights.values`, given the bounds, with a polynomial sine that vectorises. Returns the outputs with a weight
/// so near a rounding tie that only libm can decide it; all others equal libm's, scaled by 2^bits.
std::vector<int> weigh_lanczos_quickly(const Pass& pass, int bits, Weights& weights);

}  // namespace tilefeed::detail
