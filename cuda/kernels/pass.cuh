// One pass over a brick in shared memory, on integer tensor cores. A warp makes 16 x 16 components at a time.
//
//                                                      lane = 4g + t holds
//   along x   A  components, 16 lines x 32 inputs     lines g, g+8; inputs 4t..4t+3, 4t+16..4t+19
//             B  weights, 32 inputs x 8 outputs       two: outputs 4n, 4n+1 in the first; 4n+2, 4n+3 in the second
//   along y   A  weights, 16 outputs x 32 inputs      outputs g, g+8; inputs 2t, 2t+1, 2t+8, 2t+9 and 16 past each
//             B  components, 32 inputs x 8 columns    two: column 2g in the first; 2g+1 in the second
//   either    D  sums                                 lines g, g+8; columns 4t..4t+3, which pack into one word each
//
// Weights outside an output's taps are zero, so a window may cover anything, but it must be readable.
// The result is exact: a weight's three bytes, its *limbs*, recombine to Pillow's 22-bit weight, and every full sum
// fits in s32.
#pragma once

#include <type_traits>

#include "cuda/kernels/primitives.cuh"

namespace tilefeed::detail {

inline constexpr int kHalf = 1 << (kWeightBits - 1);
inline constexpr int kBlockBytes = 16 * 16;

/// The weights of one group and slice.
struct Fragment {
  uint4 limbs[kLimbs];

  /// `__ldca` keeps the loads ahead of the barrier that follows, so that waiting there hides their latency.
  __device__ void load(const uint4* lane_words) {
#pragma unroll
    for (int limb = 0; limb < kLimbs; ++limb) limbs[limb] = __ldca(lane_words + 32 * limb);
  }
};

template <Axis kAxis>
class Sums {
 public:
  explicit __device__ Sums(int4 half) : first_{half}, second_{half} {}

  /// Weighs the 32 inputs of one slice. `from` is this lane's part of them.
  __device__ void add(const Fragment& weights, int from, int column_stride) {
    if constexpr (kAxis == Axis::x) {
      const uint4 components{shared_at<std::uint32_t>(from), shared_at<std::uint32_t>(from + 8 * 16),
                             shared_at<std::uint32_t>(from + column_stride),
                             shared_at<std::uint32_t>(from + column_stride + 8 * 16)};
      add_along_x<0, SignedOperand::none>(components, weights);
      add_along_x<1, SignedOperand::none>(components, weights);
      add_along_x<2, SignedOperand::b>(components, weights);
    } else {
      const uint4 pairs = load_transposed(from);
      // Each word holds two columns of two rows. 0x6420 gathers the even column's bytes, and 0x7531 the odd one's.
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
  __device__ void add_along_x(uint4 components, const Fragment& weights) {
    multiply_add<kSigned>(first_[kLimb], components, {weights.limbs[kLimb].x, weights.limbs[kLimb].y});
    multiply_add<kSigned>(second_[kLimb], components, {weights.limbs[kLimb].z, weights.limbs[kLimb].w});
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

/// One warp's share of a pass over a brick. The warps form a grid. Each takes every few groups, and of each the same
/// run of blocks: of 16 lines along x, or of 16 columns in every plane along y.
struct alignas(16) PassWork {
  const std::byte* fragments;  ///< The weights of this warp's first group.
  int outputs;                 ///< From its first group to the end of the brick.
  int blocks;

  int from;  ///< Its first block, in shared memory.
  int to;
  int in_stride;  ///< Between columns.
  int out_stride;

  int slices;
  int group_stride;
  int planes;  ///< It is 0 for a pass along x, which treats the lines of all planes alike.

  int in_plane_stride;
  int out_plane_stride;
};

/// `size` is what the pass leaves of the brick. A warp with nothing to do still gets weights that it can load.
__device__ __forceinline__ PassWork plan_pass(const PassTable& pass, const std::byte* fragments, int first_group,
                                              int planes, Size size, Buffer in, Buffer out, int memory, int warp) {
  const bool along_x = pass.axis == Axis::x;
  const int group = warp >> pass.split_bits;
  const int outputs = (along_x ? size.width : size.height) - kGroupOutputs * group;
  const int part = warp - (group << pass.split_bits);
  const int blocks = along_x ? in.line_blocks : (size.width + 15) >> 4;
  const int first = blocks * part >> pass.split_bits;
  const int count = (blocks * (part + 1) >> pass.split_bits) - first;
  return {
      .fragments = fragments + (pass.fragments + (outputs > 0 ? first_group + group : 0) * fragment_bytes(pass.slices)),
      .outputs = count > 0 ? outputs : 0,
      .blocks = count,
      .from = memory + first * (along_x ? kBlockBytes : in.column_stride),
      .to = memory + out.base + (along_x ? first : group) * kBlockBytes + (along_x ? group : first) * out.column_stride,
      .in_stride = in.column_stride,
      .out_stride = out.column_stride,
      .slices = pass.slices,
      .group_stride = kBrickWarps >> pass.split_bits,
      .planes = along_x ? 0 : planes,
      .in_plane_stride = in.plane_stride,
      .out_plane_stride = out.plane_stride};
}

/// A value of `kSlices` that means too many slices to hold in registers. Each is then loaded where it is used.
inline constexpr int kStreamed = 0;

template <Axis kAxis, int kSlices>
struct GroupWeights {
  static constexpr int kSliceWords = kSliceBytes / sizeof(uint4);
  int window;
  const uint4* words;
  Fragment held[kSlices == kStreamed ? 1 : kSlices];

  /// `lane_part` is the group's address plus 16 bytes for each lane before this one.
  __device__ void load(const std::byte* lane_part, int lane) {
    // The window offsets take only 4 bytes a lane. Going back by the difference saves keeping a second pointer.
    constexpr int kToWindow = int{sizeof(int)} - int{sizeof(uint4)};
    window = __ldca(reinterpret_cast<const int*>(lane_part + std::int64_t{lane} * kToWindow));
    words = reinterpret_cast<const uint4*>(lane_part + kWindowBytes);
#pragma unroll
    for (int slice = 0; slice < kSlices; ++slice) held[slice].load(words + slice * kSliceWords);
  }

  [[nodiscard]] __device__ uint2 weigh(const PassWork& work, int from, int4 half) const {
    const int slice_bytes = kAxis == Axis::x ? 2 * work.in_stride : kSliceInputs * 16;
    Sums<kAxis> sums(half);
    if constexpr (kSlices == kStreamed) {
#pragma unroll 2
      for (int slice = 0; slice < work.slices; ++slice) {
        Fragment weights;
        weights.load(words + slice * kSliceWords);
        sums.add(weights, from + slice * slice_bytes, work.in_stride);
      }
    } else {
#pragma unroll
      for (int slice = 0; slice < kSlices; ++slice) sums.add(held[slice], from + slice * slice_bytes, work.in_stride);
    }
    return sums.bytes();
  }
};

/// Includes the barrier after which the pass's input is complete.
template <Axis kAxis, int kSlices, int kPlanes>
__device__ void run_pass(const PassWork& shared_work, int4 half) {
  // A copy stays in registers. Streamed weights need those, so that pass reads from shared memory as it goes.
  const std::conditional_t<kSlices == kStreamed, const PassWork&, PassWork> work = shared_work;
  constexpr bool kAlongX = kAxis == Axis::x;
  constexpr bool kLoadAhead = kSlices == 1;  // More slices leave no registers for it.
  constexpr int kPlaneUnroll = kSlices == kStreamed ? 1 : kPlanes;
  // Longer filters need the registers that `half` would take, so they use the constant.
  if (kSlices != 1 && kSlices != 2) half = {kHalf, kHalf, kHalf, kHalf};
  const unsigned lane = thread_index() % 32;
  const int fragments_stride = work.group_stride * fragment_bytes(kSlices == kStreamed ? work.slices : kSlices);
  const int from_stride = kAlongX ? kBlockBytes : work.in_stride;
  const int to_stride = kAlongX ? kBlockBytes : work.out_stride;
  const std::byte* fragments = work.fragments + sizeof(uint4) * lane;
  int first_to = work.to + 4 * lane;
  GroupWeights<kAxis, kSlices> weights;
  weights.load(fragments, lane);
  __syncthreads();

#pragma unroll 1
  for (int outputs = work.outputs; outputs > 0;) {
    const int rows_left = outputs - lane / 4;  // Along y, a store beyond these rows would land in the next plane.
    outputs -= kGroupOutputs * work.group_stride;
    fragments += fragments_stride;
    const GroupWeights<kAxis, kSlices> current = weights;
    if (kLoadAhead && outputs > 0) weights.load(fragments, lane);

    const auto store = [&](uint2 bytes, int to) {
      if (kAlongX || rows_left > 0) shared_at<std::uint32_t>(to) = bytes.x;
      if (kAlongX || rows_left > 8) shared_at<std::uint32_t>(to + 8 * 16) = bytes.y;
    };
    int from = work.from + current.window;
    int to = first_to;
    int left = work.blocks;
    if constexpr (kAlongX && kSlices == 1) {
      // Two blocks, both weighed before either is stored, hide each other's latency.
#pragma unroll 1
      for (; left > 1; left -= 2, from += 2 * from_stride, to += 2 * to_stride) {
        const uint2 first = current.weigh(work, from, half);
        const uint2 second = current.weigh(work, from + from_stride, half);
        store(first, to);
        store(second, to + to_stride);
      }
      if (left > 0) store(current.weigh(work, from, half), to);
    } else {
#pragma unroll 1
      do {
#pragma unroll kPlaneUnroll
        for (int plane = 0; plane < kPlanes; ++plane) {
          store(current.weigh(work, from + plane * work.in_plane_stride, half), to + plane * work.out_plane_stride);
        }
        from += from_stride;
        to += to_stride;
      } while (--left > 0);
    }

    if (outputs <= 0) break;
    if (!kLoadAhead) weights.load(fragments, lane);
    first_to += work.group_stride * (kAlongX ? work.out_stride : kBlockBytes);
  }
}

template <Axis kAxis, int kPlanes>
__device__ void run_pass(const PassWork& work, const int4& half) {
  if (work.slices == 1) return run_pass<kAxis, 1, kPlanes>(work, half);
  if (work.slices == 2) return run_pass<kAxis, 2, kPlanes>(work, half);
  if (work.slices <= most_held_slices(kAxis)) return run_pass<kAxis, most_held_slices(kAxis), kPlanes>(work, half);
  run_pass<kAxis, kStreamed, kPlanes>(work, half);
}

/// Runs one pass, including the barrier before it. `half` holds the rounding term four times. It comes from memory
/// because the compiler would set up a constant again for every 16 x 16 block.
__device__ __forceinline__ void run_pass(const PassWork& work, const int4& half) {
  if (work.planes == 0) return run_pass<Axis::x, 1>(work, half);
  if (work.planes == 1) {
    run_pass<Axis::y, 1>(work, half);
  } else {
    run_pass<Axis::y, 3>(work, half);
  }
}

}  // namespace tilefeed::detail
