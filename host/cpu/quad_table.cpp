#include "cpu/quad_table.hpp"

#include <algorithm>
#include <cstring>
#include <new>

namespace tilefeed::detail::cpu {
namespace {

/// Writes the limbs of `weight`, `stride` bytes apart.
void store_limbs(std::int32_t weight, std::uint8_t* to, std::ptrdiff_t stride) {
  // The two low limbs are signed. Adding 0x80 to each carries 1 into the next limb wherever one would read as negative,
  // and the XOR then restores its own bits.
  constexpr std::uint32_t kSigns = 0x8080;
  const std::uint32_t limbs = (static_cast<std::uint32_t>(weight) + kSigns) ^ kSigns;
  for (int limb = 0; limb < kLimbs; ++limb) to[limb * stride] = static_cast<std::uint8_t>(limbs >> (8 * limb));
}

/// How far apart the outputs of a block start, at most.
int widest_spread(const Weights& weights, std::size_t outputs) {
  const std::vector<int>& begin = weights.begin;
  int widest = 0;
  for (std::size_t i = 0; i < begin.size(); i += outputs) {
    widest = std::max(widest, begin[std::min(i + outputs, begin.size()) - 1] - begin[i]);
  }
  return widest;
}

}  // namespace

RowQuads make_row_quads(const Weights& weights) {
  RowQuads quads;
  int& lanes = quads.lanes_per_output;
  while (widest_spread(weights, kQuadLanes / lanes) + lanes * kQuad > kWindow) lanes *= 2;
  const int block_outputs = kQuadLanes / lanes;
  const int round_taps = lanes * kQuad;
  quads.rounds = ceil_div(weights.stride, round_taps);
  quads.one_window = widest_spread(weights, block_outputs) + quads.rounds * round_taps <= kWindow;

  const int count = static_cast<int>(weights.begin.size());
  quads.blocks.resize(round_up(count, kQuadLanes) / block_outputs);
  const std::size_t bytes = quads.blocks.size() * quads.block_bytes();
  quads.vectors = hwy::AllocateAligned<std::uint8_t>(bytes);
  if (!quads.vectors) throw std::bad_alloc();
  std::memset(quads.vectors.get(), 0, bytes);
  for (int first = 0, block = 0; first < count; first += block_outputs, ++block) {
    const int start = weights.begin[first];
    int most_taps = 1;
    std::uint8_t* lane = quads.vectors.get() + block * quads.block_bytes();
    for (int output = first; output < std::min(first + block_outputs, count); ++output, lane += round_taps) {
      most_taps = std::max(most_taps, weights.end[output] - weights.begin[output]);
      const int offset = weights.begin[output] - start;
      for (int i = 0; i < round_taps; ++i) lane[i] = static_cast<std::uint8_t>(offset + i);
      const std::int32_t* taps = weights.taps(output);
      std::uint8_t* limbs = lane + kWindow;
      for (int left = weights.stride; left > 0; left -= round_taps, taps += round_taps) {
        for (int i = 0; i < std::min(left, round_taps); ++i) store_limbs(taps[i], limbs + i, kWindow);
        limbs += std::ptrdiff_t{kLimbs} * kWindow;
      }
    }
    quads.blocks[block] = {start, ceil_div(most_taps, round_taps)};
  }
  return quads;
}

ColumnQuads make_column_quads(const Weights& weights) {
  ColumnQuads quads{.stride = kLimbs * ceil_div(weights.stride + kQuad - 1, kQuad)};
  quads.words.resize(weights.begin.size() * quads.stride);
  for (std::size_t output = 0; output < weights.begin.size(); ++output) {
    auto* const bytes = reinterpret_cast<std::uint8_t*>(&quads.words[output * quads.stride]);
    const std::int32_t* taps = weights.taps(static_cast<int>(output));
    const std::size_t skipped = weights.begin[output] % kQuad;
    for (std::size_t row = skipped, end = skipped + weights.stride; row < end; ++row) {
      store_limbs(*taps++, bytes + row / kQuad * kQuad * kLimbs + row % kQuad, kQuad);
    }
  }
  return quads;
}

}  // namespace tilefeed::detail::cpu
