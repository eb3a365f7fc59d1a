#pragma once

#include <cstdint>

#include "tilefeed/plan.hpp"

namespace tilefeed::detail {

inline constexpr int kCompareThreads = 256;

/// All zeros means that nothing differs.
struct Differences {
  unsigned long long count = 0;
  unsigned long long first_from_end = 0;  ///< The element count minus the index of the first difference.
  /// The bits of the largest distance. Floats that are not negative order as their bits do, so an integer maximum finds
  /// it.
  std::uint32_t largest_bits = 0;
};

/// Takes two tensors, their count of elements as an int64, and Differences to add to. Any grid will do.
const void* compare_kernel(DType dtype);

}  // namespace tilefeed::detail
