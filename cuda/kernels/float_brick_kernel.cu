// A block makes one brick of a canvas of floats by a pass along x and then one along y. It takes its inputs through
// shared memory a strip at a time, and keeps the first pass's results there.
#include "cuda/kernels/float_io.cuh"
#include "cuda/kernels/kernels.hpp"

namespace tilefeed::detail {
namespace {

/// Warp w loads the rows w, w + 8, w + 16 and w + 24 from `top`. Past the brick's last row it loads that one again.
template <class AnyReader>
__device__ void load_strip(const AnyReader& reader, Range columns, int top, int last, int planes, float* strip) {
  const int warp = threadIdx.x / 32;
  std::array<std::int64_t, 4> rows;
#pragma unroll
  for (int i = 0; i < 4; ++i) rows[i] = reader.offset_of(Axis::y, min(top + warp + i * kFloatWarps, last));
#pragma unroll 1
  for (int x = threadIdx.x % 32; x < columns.count; x += 32) {
    const std::int64_t left = reader.offset_of(Axis::x, columns.first + x);
    const auto pixels = reader.read(std::array{rows[0] + left, rows[1] + left, rows[2] + left, rows[3] + left});
    auto* to = reinterpret_cast<float4*>(strip + x * strip_column_floats(planes)) + warp;
#pragma unroll
    for (int plane = 0; plane < 3; ++plane) {
      if (plane >= planes) break;
      to[plane * kFloatWarps] = {pixels[0][plane], pixels[1][plane], pixels[2][plane], pixels[3][plane]};
    }
  }
}

/// A thread makes four rows of one column, in every plane.
template <int kPlanes>
__device__ void weigh_strip(const FloatBrick& brick, const float* strip, int first_input, int rows, float* results) {
  const Taps taps(brick.chain, brick.chain.x);
  const int pitch = result_row_floats(brick.chain.brick.width);
  const int plane_floats = pitch * brick.chain.result_rows;
  const int row = threadIdx.x % kFloatWarps;
#pragma unroll 1
  for (int x = threadIdx.x / kFloatWarps; x < brick.outputs.width; x += kFloatThreads / kFloatWarps) {
    const auto sums = taps.sum(brick.outputs.x + x, [&](int input) {
      const auto* column =
          reinterpret_cast<const float4*>(strip + (input - first_input) * strip_column_floats(kPlanes));
      std::array<float, 4 * kPlanes> inputs;
#pragma unroll
      for (int plane = 0; plane < kPlanes; ++plane) {
        const float4 four = column[plane * kFloatWarps + row];
        inputs[4 * plane] = four.x;
        inputs[4 * plane + 1] = four.y;
        inputs[4 * plane + 2] = four.z;
        inputs[4 * plane + 3] = four.w;
      }
      return inputs;
    });
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int y = row + i * kFloatWarps;
      if (y >= rows) break;
#pragma unroll
      for (int plane = 0; plane < kPlanes; ++plane) results[plane * plane_floats + y * pitch + x] = sums[4 * plane + i];
    }
  }
}

__device__ void weigh_and_emit(const FloatBrick& brick, const Encoding& encoding, const float* results,
                               int first_input) {
  const Taps taps(brick.chain, brick.chain.y);
  const Emitter emitter(brick.job, brick.chain, encoding);
  const int pitch = result_row_floats(brick.chain.brick.width);
  const int plane_floats = brick.chain.planes == 1 ? 0 : pitch * brick.chain.result_rows;
  const Rect outputs = brick.outputs;
#pragma unroll 1
  for (int item = threadIdx.x; item < outputs.width * outputs.height; item += kFloatThreads) {
    const int y = small_quotient(item, outputs.width);
    const int x = item - y * outputs.width;
    const Pixel sums = taps.sum(outputs.y + y, [&](int input) {
      const float* at = results + (input - first_input) * pitch + x;
      return Pixel{at[0], at[plane_floats], at[2 * plane_floats]};
    });
    emitter.write(outputs.x + x, outputs.y + y, sums);
  }
}

__global__ void __launch_bounds__(kFloatThreads, kBricksPerSm)
    resample_float_bricks(const __grid_constant__ Launch launch) {
  extern __shared__ float4 float_buffers[];
  const FloatBrick brick = FloatBrick::of_block(launch);
  const FloatChain& chain = brick.chain;
  const Range columns = table_at<Range>(&chain, chain.x.spans)[brick.column];
  const Range rows = table_at<Range>(&chain, chain.y.spans)[brick.row];
  float* const strip = reinterpret_cast<float*>(float_buffers);
  float* const results = strip + chain.strip_floats;
  const int planes = chain.planes;
  const int pitch = result_row_floats(chain.brick.width);
  with_reader(brick.job, chain, [&](const auto& reader) {
#pragma unroll 1
    for (int done = 0; done < rows.count; done += kStripRows) {
      load_strip(reader, columns, rows.first + done, rows.end() - 1, planes, strip);
      __syncthreads();
      if (planes == 1) {
        weigh_strip<1>(brick, strip, columns.first, rows.count - done, results + done * pitch);
      } else {
        weigh_strip<3>(brick, strip, columns.first, rows.count - done, results + done * pitch);
      }
      __syncthreads();
    }
  });
  weigh_and_emit(brick, launch.encoding, results, rows.first);
}

}  // namespace

const void* float_brick_kernel() { return reinterpret_cast<const void*>(resample_float_bricks); }

}  // namespace tilefeed::detail
