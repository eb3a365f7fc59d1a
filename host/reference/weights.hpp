// The reference's own weights, worked out apart from those of the fast back ends.
#pragma once

#include <vector>

#include "program/program.hpp"

namespace tilefeed::detail::plainly {

struct Taps {
  int first = 0;
  std::vector<int> weights;
};

struct Kernel {
  int bits = 0;            ///< The weights are scaled by 2^bits.
  std::vector<Taps> taps;  ///< For every output, kept or not.
};

Kernel kernel_of(const Pass& pass);

}  // namespace tilefeed::detail::plainly
