// One pass over a tile in shared memory, on integer tensor cores. A warp makes 16 x 16 samples at a time.
//
//                       lane = 4g + t holds
//   along x   A  samples, 16 lines x 32 inputs     lines g, g+8; inputs 4t..4t+3, 4t+16..4t+19
//             B  weights, 32 inputs x 8 outputs    two of them: outputs 4n, 4n+1 in the first, 4n+2, 4n+3 in the second
//   along y   A  weights, 16 outputs x 32 inputs   outputs g, g+8; inputs 2t, 2t+1, 2t+8, 2t+9 and 16 past each
//             B  samples, 32 inputs x 8 columns    two of them: column 2g in the first, 2g+1 in the second
//   either    D  sums                              lines g, g+8; columns 4t..4t+3, which pack into one word each
//
// Weights outside an output's taps are zero, so a window may cover anything, but it must be readable.
// Exact: the three limbs recombine to Pillow's 22-bit weight, and every full sum fits in s32.
#pragma once

#include "cuda/kernels/primitives.cuh"

#ifndef TF_UNROLL
#define TF_UNROLL 2
#endif
#ifndef TF_AHEAD
#define TF_AHEAD 1
#endif

namespace tilefeed::detail {

/// The weights of one group and step.
struct Fragment {
  uint4 limbs[kLimbs];

  __device__ void load(const uint4* lane_words) {
#pragma unroll
    for (int limb = 0; limb < kLimbs; ++limb) limbs[limb] = __ldg(lane_words + 32 * limb);
  }
};

template <Axis kAxis>
class Sums {
 public:
  /// Weighs the 32 inputs of one step. `from` is this lane's part of them.
  __device__ void add(const Fragment& weights, int from, int column_stride) {
    if constexpr (kAxis == Axis::x) {
      const uint4 samples{shared_at<std::uint32_t>(from), shared_at<std::uint32_t>(from + 8 * 16),
                          shared_at<std::uint32_t>(from + column_stride),
                          shared_at<std::uint32_t>(from + column_stride + 8 * 16)};
      add_along_x<0, SignedOperand::none>(samples, weights);
      add_along_x<1, SignedOperand::none>(samples, weights);
      add_along_x<2, SignedOperand::b>(samples, weights);
    } else {
      const uint4 pairs = load_transposed(from);
      const uint2 even{__byte_perm(pairs.x, pairs.y, 0x6420), __byte_perm(pairs.z, pairs.w, 0x6420)};
      const uint2 odd{__byte_perm(pairs.x, pairs.y, 0x7531), __byte_perm(pairs.z, pairs.w, 0x7531)};
      add_along_y<0, SignedOperand::none>(weights, even, odd);
      add_along_y<1, SignedOperand::none>(weights, even, odd);
      add_along_y<2, SignedOperand::a>(weights, even, odd);
    }
  }

  /// The four bytes of line g, and of line g + 8.
  [[nodiscard]] __device__ uint2 bytes() const {
    const int4 a = recombine(first_);
    const int4 b = recombine(second_);
    if (kAxis == Axis::x) return {pack_clamped(a.x, a.y, b.x, b.y), pack_clamped(a.z, a.w, b.z, b.w)};
    return {pack_clamped(a.x, b.x, a.y, b.y), pack_clamped(a.z, b.z, a.w, b.w)};
  }

 private:
  template <int kLimb, SignedOperand kSigned>
  __device__ void add_along_x(uint4 samples, const Fragment& weights) {
    multiply_add<kSigned>(first_[kLimb], samples, {weights.limbs[kLimb].x, weights.limbs[kLimb].y});
    multiply_add<kSigned>(second_[kLimb], samples, {weights.limbs[kLimb].z, weights.limbs[kLimb].w});
  }

  template <int kLimb, SignedOperand kSigned>
  __device__ void add_along_y(const Fragment& weights, uint2 even, uint2 odd) {
    multiply_add<kSigned>(first_[kLimb], weights.limbs[kLimb], even);
    multiply_add<kSigned>(second_[kLimb], weights.limbs[kLimb], odd);
  }

  static __device__ int recombine(std::uint32_t low, std::uint32_t middle, std::uint32_t top) {
    return static_cast<int>((top * 256 + middle) * 256 + low) >> kWeightBits;
  }

  static __device__ int4 recombine(const int4 (&s)[kLimbs]) {
    return {recombine(s[0].x, s[1].x, s[2].x), recombine(s[0].y, s[1].y, s[2].y), recombine(s[0].z, s[1].z, s[2].z),
            recombine(s[0].w, s[1].w, s[2].w)};
  }

  static constexpr int kHalf = 1 << (kWeightBits - 1);
  int4 first_[kLimbs]{{kHalf, kHalf, kHalf, kHalf}};
  int4 second_[kLimbs]{{kHalf, kHalf, kHalf, kHalf}};
};

/// One tile's share of a pass.
struct PassWork {
  const Group* groups;
  const uint4* fragments;  ///< This lane's first.
  int steps;
  int planes;
  int out_columns;
  Buffer in;
  Buffer out;
};

inline constexpr int kStreamed = 0;  ///< As `kSteps`: too many for registers, so each is loaded where it is used.

template <int kSteps>
struct GroupWeights {
  static constexpr int kStepWords = kFragmentBytes / sizeof(uint4);
  int window;
  const uint4* words;
  Fragment held[kSteps == kStreamed ? 1 : kSteps];

  __device__ void load(const PassWork& work, int group) {
    window = __ldg(&work.groups[group].window);
    words = work.fragments + group * (kSteps == kStreamed ? work.steps : kSteps) * kStepWords;
#pragma unroll
    for (int step = 0; step < kSteps; ++step) held[step].load(words + step * kStepWords);
  }

  template <Axis kAxis>
  [[nodiscard]] __device__ uint2 weigh(const PassWork& work, int from) const {
    const int step_bytes = kAxis == Axis::x ? 2 * work.in.column_stride : kStepInputs * 16;
    Sums<kAxis> sums;
    if constexpr (kSteps == kStreamed) {
#pragma unroll 2
      for (int step = 0; step < work.steps; ++step) {
        Fragment weights;
        weights.load(words + step * kStepWords);
        sums.add(weights, from + step * step_bytes, work.in.column_stride);
      }
    } else {
#pragma unroll
      for (int step = 0; step < kSteps; ++step) sums.add(held[step], from + step * step_bytes, work.in.column_stride);
    }
    return sums.bytes();
  }
};

/// A strip is one group's blocks of 16 x 16: down all lines along x, or across one plane along y. Each warp takes an
/// equal run of blocks, strip after strip. Includes the barrier after which `work.in` is complete.
template <Axis kAxis, int kSteps>
__device__ void run_pass(const PassWork& work) {
  constexpr bool kAlongX = kAxis == Axis::x;
  constexpr bool kLoadAhead = TF_AHEAD && kSteps == 1;  // More steps leave no registers for it.
  constexpr int kUnroll = kSteps == 1 ? TF_UNROLL : 1;
  constexpr int kWarps = kTileThreads / 32;
  const int lane = threadIdx.x % 32;
  const int g = lane / 4;
  const int t = lane % 4;
  const int columns = (work.out_columns + 15) >> 4;
  const int blocks = kAlongX ? (work.planes * work.in.rows + 15) >> 4 : columns;
  const int strips = kAlongX ? columns : ((work.out.rows + 15) >> 4) * work.planes;
  const auto group_of = [&](int strip) { return kAlongX || work.planes == 1 ? strip : strip * 21846 >> 16; };

  const unsigned warp = warp_index();
  const int first = strips * blocks * warp / kWarps;
  int left = strips * blocks * (warp + 1) / kWarps - first;
  int strip = small_quotient(first, blocks);
  int block = first - strip * blocks;
  GroupWeights<kSteps> weights;
  weights.load(work, group_of(strip));
  __syncthreads();

  while (true) {
    const int count = min(left, blocks - block);
    left -= count;
    const int next_group = group_of(left > 0 ? strip + 1 : strip);
    GroupWeights<kSteps> next;
    if (kLoadAhead) next.load(work, next_group);

    const int group = group_of(strip);
    const int plane = strip - group * work.planes;
    const int row = 16 * group + g;
    int from = kAlongX ? work.in.at(weights.window + 4 * t, 16 * block + g)
                       : work.in.at(16 * block, plane * work.in.rows + weights.window + lane);
    int to = kAlongX ? work.out.at(16 * group, 16 * block + g) + 4 * t
                     : work.out.at(16 * block, plane * work.out.rows + row) + 4 * t;
#pragma unroll kUnroll
    for (int i = 0; i < count; ++i) {
      const uint2 bytes = weights.template weigh<kAxis>(work, from);
      if (kAlongX || row < work.out.rows) shared_at<std::uint32_t>(to) = bytes.x;
      if (kAlongX || row + 8 < work.out.rows) shared_at<std::uint32_t>(to + 8 * 16) = bytes.y;
      from += kAlongX ? 16 * 16 : work.in.column_stride;
      to += kAlongX ? 16 * 16 : work.out.column_stride;
    }

    if (left == 0) return;
    if (!kLoadAhead) next.load(work, next_group);
    weights = next;
    ++strip;
    block = 0;
  }
}

template <Axis kAxis>
__device__ void run_pass(const PassWork& work) {
  if (work.out_columns == 0 || work.out.rows == 0) return __syncthreads();  // The tile has no share of a fork.
  if (work.steps == 1) return run_pass<kAxis, 1>(work);
  if (work.steps == 2) return run_pass<kAxis, 2>(work);
  if (work.steps == 3) return run_pass<kAxis, 3>(work);
  run_pass<kAxis, kStreamed>(work);
}

}  // namespace tilefeed::detail
