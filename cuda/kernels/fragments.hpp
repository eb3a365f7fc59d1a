// The tables that the device makes for itself: weights as mma operands (pass.cuh shows who holds what), and offsets.
#pragma once

#include "cuda/kernels/tables.hpp"

namespace tilefeed::detail {

/// Byte `limb` of a weight. The two low limbs are unsigned, and the top one is signed.
TILEFEED_HOST_DEVICE constexpr std::uint32_t limb_of(std::int32_t weight, int limb) {
  return static_cast<std::uint32_t>(weight) >> (8 * limb) & 0xff;
}

/// Word `index` of a pass's fragments. A group has a window offset for each lane, then [slice][limb][lane][4].
TILEFEED_HOST_DEVICE inline std::uint32_t fragment_word(const Chain* chain, int pass_index, int index) {
  const PassTable& pass = chain->passes[pass_index];
  const bool along_x = pass.axis == Axis::x;
  const int group_words = fragment_bytes(pass.slices) / 4;
  const Group group = table_at<Group>(chain, pass.groups)[index / group_words];
  index %= group_words;
  if (index < 32) {
    const Buffer& in = chain->levels[pass_index];
    return along_x ? in.at(group.window + 4 * (index % 4), index / 4) : in.at(0, group.window + index);
  }
  index -= 32;
  // The lane is 4g + t. The table in pass.cuh gives the outputs and the inputs that each of its words holds.
  const int word = index % 4;
  const int t = index / 4 % 4;
  const int g = index / 16 % 8;
  const int limb = index / 128 % kLimbs;
  const int slice = index / (128 * kLimbs);
  const int output = group.first_output + (along_x ? 4 * (g / 2) + 2 * (word / 2) + g % 2 : g + 8 * (word % 2));
  if (output >= pass.outputs) return 0;
  const int first_tap = group.first_input + slice * kSliceInputs - table_at<int>(chain, pass.begin)[output];
  const std::int32_t* taps = table_at<std::int32_t>(chain, pass.values) + std::int64_t{output} * pass.stride;
  std::uint32_t bytes = 0;
  for (int i = 0; i < 4; ++i) {
    const int tap = first_tap + (along_x ? 16 * (word % 2) + 4 * t + i : 16 * (word / 2) + 8 * (i / 2) + 2 * t + i % 2);
    if (tap >= 0 && tap < pass.stride) bytes |= limb_of(taps[tap], limb) << (8 * i);
  }
  return bytes;
}

/// Entry `index` of `Sink::offsets`.
TILEFEED_HOST_DEVICE inline int offset_entry(const Sink& sink, int index) {
  if (index < sink.size.height) return static_cast<int>(sink.to.offset + sink.to.y.offset(sink.y + index));
  if (index < sink.row_entries()) return 0;
  return static_cast<int>(sink.to.x.offset(sink.x + ((index - sink.row_entries()) << sink.vector_bits)));
}

}  // namespace tilefeed::detail
