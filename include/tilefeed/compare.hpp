#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>

#include "tilefeed/plan.hpp"

struct CUstream_st;

namespace tilefeed {

/// One value of the output, and what two tensors hold there.
struct Difference {
  std::int64_t index = 0;  ///< In elements from the start of the output, which holds all of `Plan::tensors`.
  int image = 0;
  std::int64_t tile = 0;  ///< Counted over the whole batch, within the tensor that `index` lies in.
  int channel = 0;
  int y = 0;  ///< Within the tile, in every layout.
  int x = 0;
  float actual = 0;
  float expected = 0;
};

/// Values differ when their bits do, so 0.0 differs from -0.0.
struct Comparison {
  std::int64_t differing = 0;
  float largest_difference = 0;     ///< Infinite if a differing value is not a number.
  std::optional<Difference> first;  ///< In memory order.
  [[nodiscard]] bool equal() const { return differing == 0; }
};

/// One line, for a test's failure message.
std::ostream& operator<<(std::ostream& out, const Comparison& comparison);

/// Compares two outputs of `plan` in host memory.
/// @throws std::invalid_argument if either is smaller than the plan's output.
Comparison compare(const Plan& plan, std::span<const std::byte> actual, std::span<const std::byte> expected);

/// The same for two outputs in one GPU's memory. Runs there, after the work on `stream`, and waits for the answer.
Comparison compare_on_device(const Plan& plan, std::span<const std::byte> actual, std::span<const std::byte> expected,
                             CUstream_st* stream);

}  // namespace tilefeed
