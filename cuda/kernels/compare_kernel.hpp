#pragma once

#include <cstdint>

#include "tilefeed/plan.hpp"

namespace tilefeed::detail {

inline constexpr int kCompareThreads = 256;

/// All zeros means that nothing differs.
struct Differences {
  unsigned long long count = 0;
  unsigned long long first_from_end = 0;
  std::uint32_t largest_bits = 0;  ///< Floats that are not negative order as their bits do.
};

/// Takes two tensors, their count of elements as an int64, and Differences to add to. Any grid will do.
const void* compare_kernel(DType dtype);

}  // namespace tilefeed::detail
