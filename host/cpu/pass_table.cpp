#include "cpu/pass_table.hpp"

#include <algorithm>

namespace tilefeed::detail::cpu {
namespace {

/// Keeps a ring within 512 KB.
constexpr int kMaxRingLines = 4096;

/// A large vertical reduction takes shorter strips, so that it holds about this many input rows at most.
constexpr int kMaxHeldRows = 256;

/// With this many taps or more, pairs that do not overlap save more than the extra pair that an output may then need.
constexpr int kMinTapsForDisjointPairs = 22;

/// Calls `visit(line, first, second)` with the weights of `line - 1` and `line`, until the output's taps are covered.
/// Zero weights are skipped: Lanczos has 5 of them in 18 at a reduction of 3.
template <class Visit>
void for_each_pair(const PassTable& table, int output, Visit visit) {
  const Weights& weights = *table.weights;
  const std::int32_t* taps = weights.taps(output);
  const int begin = weights.begin[output];
  const int count = weights.end[output] - begin;
  for (int tap = 0; tap < count; ++tap) {
    if (taps[tap] == 0) continue;
    const bool has_next = tap + 1 < count;
    if (table.lines_per_slot == 1 ? has_next : (begin + tap - weights.begin[0]) % 2 == 0) {
      visit(begin + tap + 1, taps[tap], has_next ? taps[tap + 1] : 0);
      ++tap;
    } else {
      visit(begin + tap, 0, taps[tap]);
    }
  }
}

std::int16_t low_limb(std::int32_t weight) { return static_cast<std::int16_t>(weight); }
std::int8_t high_limb(std::int32_t weight) { return static_cast<std::int8_t>((weight - low_limb(weight)) >> 16); }

/// For lines of `lanes` components. Leaves the table plain if its ring would be too large.
void add_pairs(PassTable& table, Axis axis, int lanes) {
  const Weights& weights = *table.weights;
  const int count = static_cast<int>(weights.begin.size());
  // A horizontal pass refills a whole block at a time, which may run ahead of the group.
  const int ring_lines = round_up(widest_span(weights, kGroup), kGroup) + kGroup;
  if (ring_lines > kMaxRingLines) return;

  table.method = Method::pairs;
  table.scratch_bytes = static_cast<std::size_t>(ring_lines) * lanes * kPairBytes;
  table.ring_lines = ring_lines;
  table.pairs_per_output = 1;
  for (int output = 0; output < count; ++output) {
    int pairs = 0;
    for_each_pair(table, output, [&](int, int, int) { ++pairs; });
    table.pairs_per_output = std::max(table.pairs_per_output, pairs);
  }
  table.pairs.resize(static_cast<std::size_t>(count) * table.pairs_per_output);
  for (int output = 0; output < count; ++output) {
    TapPair* pair = &table.pairs[static_cast<std::size_t>(output) * table.pairs_per_output];
    for_each_pair(table, output, [&](int line, std::int32_t first, std::int32_t second) {
      if (axis == Axis::x && (line - weights.begin[0]) % 2 == 0) std::swap(first, second);  // See `load_columns`.
      *pair++ = {
          .ring_offset_bytes = (line - weights.begin[0]) % ring_lines / table.lines_per_slot * lanes * kPairBytes,
          .low = {low_limb(first), low_limb(second)},
          .high = {high_limb(first), high_limb(second), high_limb(first), high_limb(second)}};
    });
  }
}

}  // namespace

int widest_span(const Weights& weights, int outputs) {
  const std::size_t count = weights.begin.size();
  int widest = 0;
  for (std::size_t i = 0; i < count; ++i) {
    widest = std::max(widest, weights.end[std::min(i + outputs, count) - 1] - weights.begin[i]);
  }
  return widest;
}

PassTable make_pass_table(const Pass& pass, Method method, int strip_rows) {
  PassTable table{.weights = cached_weights(pass), .strip_rows = strip_rows};
  const Weights& weights = *table.weights;
  if (pass.axis == Axis::y) {
    while (widest_span(weights, table.strip_rows) > std::max(kMaxHeldRows, 2 * weights.stride)) table.strip_rows /= 2;
  }
  if (method == Method::plain || weights.stride > kMaxSimdTaps) return table;
  if (method == Method::pairs) {
    if (pass.axis == Axis::x && weights.stride >= kMinTapsForDisjointPairs) table.lines_per_slot = 2;
    add_pairs(table, pass.axis, strip_rows);
    return table;
  }
  table.method = Method::quads;
  if (pass.axis == Axis::x) {
    table.row_quads = make_row_quads(weights);
  } else {
    table.column_quads = make_column_quads(weights);
    table.scratch_bytes = (widest_span(weights, table.strip_rows) / kQuad + 2) * kChunkQuadBytes;
  }
  return table;
}

}  // namespace tilefeed::detail::cpu
