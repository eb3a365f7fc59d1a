// The order in which NumPy adds up an array, which shows in the last bits of the sum.
#pragma once

#include <array>
#include <cstdint>

namespace tilefeed::detail {

/// NumPy halves a longer run.
inline constexpr int kPairwiseRun = 128;

/// A shorter run is added up in this many sums, which take its terms in turn.
inline constexpr int kPairwiseLanes = 8;

template <class Number>
constexpr Number sum_of_lanes(const std::array<Number, kPairwiseLanes>& lanes) {
  return ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
}

/// The length of the first half of a run that is longer than kPairwiseRun.
constexpr std::int64_t pairwise_half(std::int64_t count) { return count / 16 * 8; }

/// The sum of `term(i)` for `count` values of `i` from `first`, where `count` is kPairwiseRun at most.
template <class Term>
constexpr auto sum_of_run(const Term& term, std::int64_t first, int count) {
  using Number = decltype(term(first));
  std::array<Number, kPairwiseLanes> lanes{};
  const int whole = count / kPairwiseLanes * kPairwiseLanes;
  for (int i = 0; i < whole; ++i) lanes[i % kPairwiseLanes] += term(first + i);
  Number sum = sum_of_lanes(lanes);
  for (int i = whole; i < count; ++i) sum += term(first + i);
  return sum;
}

/// The same for any `count`.
template <class Term>  // NOLINTNEXTLINE(misc-no-recursion)
auto pairwise_sum(const Term& term, std::int64_t first, std::int64_t count) -> decltype(term(first)) {
  if (count <= kPairwiseRun) return sum_of_run(term, first, static_cast<int>(count));
  const std::int64_t half = pairwise_half(count);
  return pairwise_sum(term, first, half) + pairwise_sum(term, first + half, count - half);
}

}  // namespace tilefeed::detail
