// Compares two ranges of device memory. Needs no CUDA header, so that any build can include it.
#pragma once

#include <cstdint>
#include <span>

#include "tilefeed/plan.hpp"

struct CUstream_st;

namespace tilefeed::detail {

struct RangeDifferences {
  std::int64_t count = 0;
  float largest = 0;
  // Of the first element that differs, if any does.
  std::int64_t index = 0;
  std::uint32_t actual_bits = 0;
  std::uint32_t expected_bits = 0;
};

/// Runs after the work on `stream`, and waits for the answer. The two ranges have the same size.
/// @throws std::invalid_argument if they are not on one GPU.
RangeDifferences find_differences(DType dtype, std::span<const std::byte> actual, std::span<const std::byte> expected,
                                  CUstream_st* stream);

}  // namespace tilefeed::detail
