// A thread makes pixels of a canvas of floats straight from global memory, down one column of its brick. This serves
// the steps that weigh four inputs at once, blurs, lone passes, and windows that fit no shared memory.
#include "cuda/kernels/float_io.cuh"
#include "cuda/kernels/kernels.hpp"

namespace tilefeed::detail {
namespace {

/// Calls `make(y)` for each row that the thread has, and writes the result.
template <class Make>
__device__ __forceinline__ void emit_column(const FloatBrick& brick, const Emitter& emitter, int x, const Make& make) {
#pragma unroll 1
  for (int y = brick.outputs.y + threadIdx.x / 32; y < brick.outputs.y + brick.outputs.height; y += kFloatWarps) {
    emitter.write(x, y, make(y));
  }
}

/// One output of a step that weighs four inputs at once, along one axis.
struct Pair {
  std::array<std::int64_t, 2> offsets;
  std::array<float, 2> weights;
};

template <class AnyReader>
__device__ __forceinline__ Pair pair_of(const AnyReader& reader, Axis axis, const Tap* taps) {
  const Tap first = load_global(taps);
  const Tap second = load_global(taps + 1);
  return {{reader.offset_of(axis, first.input), reader.offset_of(axis, second.input)}, {first.weight, second.weight}};
}

/// `corners` are row by row, in the order of the taps.
__device__ __forceinline__ Pixel weigh_as_torch(const std::array<Pixel, 4>& corners, const Pair& across,
                                                const Pair& down) {
  const auto weight = [&](int corner) { return __fmul_rn(down.weights[corner / 2], across.weights[corner % 2]); };
  Pixel sums;
#pragma unroll
  for (int plane = 0; plane < 3; ++plane) {
    sums[plane] = __fmaf_rn(corners[0][plane], weight(0), __fmul_rn(corners[1][plane], weight(1)));
    sums[plane] = __fmaf_rn(corners[3][plane], weight(3), __fmaf_rn(corners[2][plane], weight(2), sums[plane]));
  }
  return sums;
}

__device__ __forceinline__ Pixel weigh_by_passes(const std::array<Pixel, 4>& corners, const Pair& across,
                                                 const Pair& down) {
  const auto weigh_two = [](float first, float second, const Pair& pair) {
    return __fmaf_rn(second, pair.weights[1], __fmul_rn(first, pair.weights[0]));
  };
  Pixel sums;
#pragma unroll
  for (int plane = 0; plane < 3; ++plane) {
    sums[plane] = weigh_two(weigh_two(corners[0][plane], corners[1][plane], across),
                            weigh_two(corners[2][plane], corners[3][plane], across), down);
  }
  return sums;
}

/// All of this is exact in integers, since the inputs are bytes and the weights have 11 bits.
__device__ __forceinline__ Pixel weigh_as_opencv(const std::array<Pixel, 4>& corners, const Pair& across,
                                                 const Pair& down) {
  constexpr int kBits = 11;
  const auto whole = [](float value) { return static_cast<int>(value * (1 << kBits)); };
  Pixel sums;
#pragma unroll
  for (int plane = 0; plane < 3; ++plane) {
    const auto row = [&](int i) {
      const float sum =
          __fmaf_rn(corners[2 * i][plane], across.weights[0], __fmul_rn(corners[2 * i + 1][plane], across.weights[1]));
      return whole(sum) * whole(down.weights[i]);
    };
    sums[plane] = static_cast<float>((row(0) + row(1) + (1 << (2 * kBits - 1))) >> (2 * kBits));
  }
  return sums;
}

__device__ __forceinline__ Pixel weigh_as_scipy(const std::array<Pixel, 4>& corners, const double* across,
                                                const double* down) {
  Pixel sums;
#pragma unroll
  for (int plane = 0; plane < 3; ++plane) {
    double sum = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      sum = __dadd_rn(sum, __dmul_rn(__dmul_rn(corners[i][plane], down[i / 2]), across[i % 2]));
    }
    sums[plane] = static_cast<float>(sum);
  }
  return sums;
}

template <class AnyReader>
__device__ void emit_at_once(const FloatBrick& brick, const AnyReader& reader, const Emitter& emitter, int x) {
  const FloatChain& chain = brick.chain;
  const FloatStep step = chain.step;
  const Pair across = pair_of(reader, Axis::x, Taps(chain, chain.x).of(x));
  const Taps rows(chain, chain.y);
  emit_column(brick, emitter, x, [&](int y) {
    const Pair down = pair_of(reader, Axis::y, rows.of(y));
    const auto offset = [&](int corner) { return down.offsets[corner / 2] + across.offsets[corner % 2]; };
    const auto corners = reader.read(std::array{offset(0), offset(1), offset(2), offset(3)});
    if (step == FloatStep::bilinear) return weigh_by_passes(corners, across, down);
    if (step == FloatStep::at_once) return weigh_as_torch(corners, across, down);
    if (step == FloatStep::opencv) return weigh_as_opencv(corners, across, down);
    return weigh_as_scipy(corners, table_at<double>(&chain, chain.x.exact_weights) + 2 * x,
                          table_at<double>(&chain, chain.y.exact_weights) + 2 * y);
  });
}

/// `at(coordinate)` reads along the blur's axis.
template <class At>
__device__ __forceinline__ Pixel blur(const FloatChain& chain, int centre, const At& at) {
  const int extent = chain.axis == Axis::x ? chain.size.width : chain.size.height;
  const auto mirrored = [&](int i) { return at(i >= 0 && i < extent ? i : reflected(i, extent, true)); };
  const double* weights = table_at<double>(&chain, chain.blur_weights);
  const Pixel middle = at(centre);
  std::array<double, 3> sums;
#pragma unroll
  for (int plane = 0; plane < 3; ++plane) sums[plane] = __dmul_rn(middle[plane], weights[0]);
#pragma unroll 1
  for (int d = chain.radius; d > 0; --d) {
    const Pixel before = mirrored(centre - d);
    const Pixel after = mirrored(centre + d);
#pragma unroll
    for (int plane = 0; plane < 3; ++plane) {
      sums[plane] = __dadd_rn(sums[plane], __dmul_rn(__dadd_rn(before[plane], after[plane]), weights[d]));
    }
  }
  return {static_cast<float>(sums[0]), static_cast<float>(sums[1]), static_cast<float>(sums[2])};
}

template <class AnyReader>
__device__ void emit_along_one_axis(const FloatBrick& brick, const AnyReader& reader, const Emitter& emitter, int x) {
  const FloatChain& chain = brick.chain;
  const FloatStep step = chain.step;
  const Axis axis = chain.axis;
  const Taps taps(chain, axis == Axis::x ? chain.x : chain.y);
  emit_column(brick, emitter, x, [&](int y) {
    const std::int64_t line = axis == Axis::x ? reader.offset_of(Axis::y, y) : reader.offset_of(Axis::x, x);
    const auto at = [&](int input) { return reader.read(std::array{line + reader.offset_of(axis, input)})[0]; };
    const int output = axis == Axis::x ? x : y;
    if (step == FloatStep::copy) return at(output);
    return step == FloatStep::blur ? blur(chain, output, at) : taps.sum(output, at);
  });
}

__global__ void __launch_bounds__(kFloatThreads, 2) resample_floats_plainly(const __grid_constant__ Launch launch) {
  const FloatBrick brick = FloatBrick::of_block(launch);
  if (threadIdx.x % 32 >= brick.outputs.width) return;
  const int x = brick.outputs.x + threadIdx.x % 32;
  const Emitter emitter(brick.job, brick.chain, launch.encoding);
  with_reader(brick.job, brick.chain, [&](const auto& reader) {
    const FloatStep step = brick.chain.step;
    if (step == FloatStep::copy || step == FloatStep::pass || step == FloatStep::blur) {
      emit_along_one_axis(brick, reader, emitter, x);
    } else {
      emit_at_once(brick, reader, emitter, x);
    }
  });
}

}  // namespace

const void* plain_float_kernel() { return reinterpret_cast<const void*>(resample_floats_plainly); }

}  // namespace tilefeed::detail
