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

  /// Not `__ldg`, whose loads the compiler moves behind a barrier that could have hidden them.
  __device__ void load(const uint4* lane_words) {
#pragma unroll
    for (int limb = 0; limb < kLimbs; ++limb) limbs[limb] = __ldca(lane_words + 32 * limb);
  }
};

template <Axis kAxis>
class Sums {
 public:
  explicit __device__ Sums(int4 half) : first_{half}, second_{half} {}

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

  int4 first_[kLimbs];
  int4 second_[kLimbs];
};

/// One tile's share of a pass.
struct PassWork {
  const std::byte* fragments;  ///< Of its first group.
  int memory;                  ///< Where shared memory starts.
  int steps;
  int split_bits;
  int planes;
  int out_columns;
  int out_rows;
  Buffer in;
  Buffer out;
};

inline constexpr int kStreamed = 0;  ///< As `kSteps`: too many for registers, so each is loaded where it is used.

template <Axis kAxis, int kSteps>
struct GroupWeights {
  static constexpr int kStepWords = kStepBytes / sizeof(uint4);
  int window;
  const uint4* words;
  Fragment held[kSteps == kStreamed ? 1 : kSteps];

  __device__ void load(const std::byte* group, int lane) {
    window = __ldca(reinterpret_cast<const int*>(group) + lane);
    words = reinterpret_cast<const uint4*>(group + kWindowBytes) + lane;
#pragma unroll
    for (int step = 0; step < kSteps; ++step) held[step].load(words + step * kStepWords);
  }

  [[nodiscard]] __device__ uint2 weigh(const PassWork& work, int from, int4 half) const {
    const int step_bytes = kAxis == Axis::x ? 2 * work.in.column_stride : kStepInputs * 16;
    Sums<kAxis> sums(half);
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

/// The warps form a grid. Each takes every few groups, and of each the same run of blocks: of 16 lines along x, or of
/// 16 columns in `kPlanes` planes along y. Includes the barrier after which `work.in` is complete.
template <Axis kAxis, int kSteps, int kPlanes>
__device__ void run_pass(const PassWork& work) {
  constexpr bool kAlongX = kAxis == Axis::x;
  constexpr bool kLoadAhead = TF_AHEAD && kSteps == 1;  // More steps leave no registers for it.
  constexpr int kUnroll = kSteps == 1 && kPlanes == 1 ? TF_UNROLL : 1;
  constexpr int kPlaneUnroll = kSteps == 1 || kSteps == 2 ? kPlanes : 1;
  constexpr int kHalf = 1 << (kWeightBits - 1);
  const int lane = threadIdx.x % 32;
  const int warp = warp_index();
  const int groups = ((kAlongX ? work.out_columns : work.out_rows) + 15) >> 4;
  const int group_step = kTileWarps >> work.split_bits;
  int group = warp >> work.split_bits;
  if (group >= groups) return __syncthreads();

  const int group_bytes = fragment_bytes(kSteps == kStreamed ? work.steps : kSteps);
  const std::byte* fragments = work.fragments + group * group_bytes;
  GroupWeights<kAxis, kSteps> weights;
  weights.load(fragments, lane);

  const int blocks = kAlongX ? work.in.line_blocks : (work.out_columns + 15) >> 4;
  const int part = warp - (group << work.split_bits);
  const int first = blocks * part >> work.split_bits;
  const int count = (blocks * (part + 1) >> work.split_bits) - first;
  const int from_step = kAlongX ? 16 * 16 : work.in.column_stride;
  const int to_step = kAlongX ? 16 * 16 : work.out.column_stride;
  const int from_first = work.memory + first * from_step;
  const int to_first = work.memory + work.out.base + first * to_step + 4 * lane;
  const int4 half =
      kSteps == 1 ? int4{held_constant<kHalf>(), held_constant<kHalf>(), held_constant<kHalf>(), held_constant<kHalf>()}
                  : int4{kHalf, kHalf, kHalf, kHalf};
  __syncthreads();

  while (true) {
    const bool more = group + group_step < groups;
    if (more) fragments += group_step * group_bytes;
    GroupWeights<kAxis, kSteps> next;
    if (kLoadAhead) next.load(fragments, lane);

    const int rows_left = work.out_rows - 16 * group - lane / 4;  // The next plane starts right after them.
    int from = from_first + weights.window;
    int to = to_first + group * (kAlongX ? work.out.column_stride : 16 * 16);
#pragma unroll kUnroll
    for (int i = 0; i < count; ++i, from += from_step, to += to_step) {
#pragma unroll kPlaneUnroll
      for (int plane = 0; plane < kPlanes; ++plane) {
        const uint2 bytes = weights.weigh(work, from + plane * work.in.plane_stride, half);
        if (kAlongX || rows_left > 0) shared_at<std::uint32_t>(to + plane * work.out.plane_stride) = bytes.x;
        if (kAlongX || rows_left > 8) shared_at<std::uint32_t>(to + plane * work.out.plane_stride + 8 * 16) = bytes.y;
      }
    }

    if (!more) return;
    if (!kLoadAhead) next.load(fragments, lane);
    weights = next;
    group += group_step;
  }
}

template <Axis kAxis, int kPlanes>
__device__ void run_pass(const PassWork& work) {
  if (work.steps == 1) return run_pass<kAxis, 1, kPlanes>(work);
  if (work.steps == 2) return run_pass<kAxis, 2, kPlanes>(work);
  if (work.steps == 3) return run_pass<kAxis, 3, kPlanes>(work);
  run_pass<kAxis, kStreamed, kPlanes>(work);
}

__device__ __forceinline__ void run_pass(Axis axis, const PassWork& work) {
  if (axis == Axis::x) return run_pass<Axis::x, 1>(work);
  work.planes == 1 ? run_pass<Axis::y, 1>(work) : run_pass<Axis::y, 3>(work);
}

}  // namespace tilefeed::detail
