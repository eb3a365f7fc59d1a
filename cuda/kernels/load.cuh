// Brings a tile's pixels into shared memory, as planes.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/kernels/primitives.cuh"

#ifndef TF_PREFETCH
#define TF_PREFETCH 1
#endif
#ifndef TF_ROWS
#define TF_ROWS 4
#endif

namespace tilefeed::detail {

/// Four pixels of red, green and blue (or blue, green and red), from their interleaved bytes.
__device__ __forceinline__ uint3 to_planes(const std::uint32_t (&words)[3]) {
  const std::uint32_t g0b0g1b1 = __byte_perm(words[0], words[1], 0x5421);
  const std::uint32_t r2g2r3g3 = __byte_perm(words[1], words[2], 0x6532);
  return {__byte_perm(words[0], r2g2r3g3, 0x6430), __byte_perm(g0b0g1b1, r2g2r3g3, 0x7520),
          __byte_perm(g0b0g1b1, words[2], 0x7431)};
}

__device__ __forceinline__ uint3 to_planes(const std::uint32_t (&words)[4]) {
  const std::uint32_t r0r1g0g1 = __byte_perm(words[0], words[1], 0x5140);
  const std::uint32_t r2r3g2g3 = __byte_perm(words[2], words[3], 0x5140);
  return {__byte_perm(r0r1g0g1, r2r3g2g3, 0x5410), __byte_perm(r0r1g0g1, r2r3g2g3, 0x7632),
          __byte_perm(__byte_perm(words[0], words[1], 0x62), __byte_perm(words[2], words[3], 0x62), 0x5410)};
}

/// Asks for all of the tile at once, so that the loads, which registers limit to a few rows, find it in L2.
__device__ __forceinline__ void prefetch_rows(const std::uint8_t* origin, std::int64_t stride, int bytes, int rows) {
  const int lines = (bytes + 127) >> 7;
  for (int item = threadIdx.x; item < lines * rows; item += kTileThreads) {
    const int row = small_quotient(item, lines);
    prefetch_to_l2(origin + row * stride + (item - row * lines) * 128);
  }
}

/// A thread takes 4 pixels of a few rows, as the aligned words that cover them. `out` is at the first plane to fill.
template <int kPixelBytes>
__device__ void load_pixels(const Source& source, const std::uint8_t* origin, int width, Buffer out) {
  constexpr int kRows = kPixelBytes == 1 ? 8 : TF_ROWS;
  constexpr int kPlanes = kPixelBytes == 1 ? 1 : 3;
  const std::int64_t stride = source.row_stride;
  const int plane_step = (source.blue_first ? -16 : 16) * out.rows;
  if (source.blue_first) out.base -= 2 * plane_step;
  if (TF_PREFETCH) prefetch_rows(origin, stride, width * kPixelBytes, out.rows);

  const int units = (width + 3) >> 2;
  for (int item = threadIdx.x; item < units * ceil_div(out.rows, kRows); item += kTileThreads) {
    const int band = small_quotient(item, units);
    const int x = 4 * (item - band * units);
    const int rows = min(kRows, out.rows - band * kRows);
    const std::uint8_t* from = origin + band * kRows * stride + x * kPixelBytes;
    const int to = out.at(x, band * kRows);

    if (from - 3 < source.begin || from + (rows - 1) * stride + 4 * kPixelBytes + 3 > source.end) {
#pragma unroll 1  // The words at an image's two ends may reach outside its allocation.
      for (int i = 0; i < rows * 4; ++i) {
        if (x + i % 4 >= width) continue;
        for (int plane = 0; plane < kPlanes; ++plane) {
          shared_at<std::uint8_t>(to + plane * plane_step + i / 4 * 16 + i % 4) =
              from[i / 4 * stride + i % 4 * kPixelBytes + plane];
        }
      }
      continue;
    }

    std::uint32_t raw[kRows][kPixelBytes + 1];
    std::uint32_t skew[kRows];
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      skew[row] = reinterpret_cast<std::uintptr_t>(from) & 3;
      const auto* words = reinterpret_cast<const std::uint32_t*>(reinterpret_cast<std::uintptr_t>(from) & ~3ULL);
#pragma unroll
      for (int i = 0; i < kPixelBytes; ++i) raw[row][i] = __ldg(words + i);
      raw[row][kPixelBytes] = skew[row] != 0 ? __ldg(words + kPixelBytes) : 0;
      if (row + 1 < rows) from += stride;
    }
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const int line = to + 16 * min(row, rows - 1);  // A short band repeats its last row, to spare a branch.
      std::uint32_t words[kPixelBytes];
#pragma unroll
      for (int i = 0; i < kPixelBytes; ++i) words[i] = __funnelshift_r(raw[row][i], raw[row][i + 1], 8 * skew[row]);
      if constexpr (kPixelBytes == 1) {
        shared_at<std::uint32_t>(line) = words[0];
      } else {
        const uint3 planes = to_planes(words);
        shared_at<std::uint32_t>(line) = planes.x;
        shared_at<std::uint32_t>(line + plane_step) = planes.y;
        shared_at<std::uint32_t>(line + 2 * plane_step) = planes.z;
      }
    }
  }
}

/// Starts to copy one plane whose rows are whole, aligned columns of the buffer.
__device__ __forceinline__ void copy_columns(const std::uint8_t* origin, std::int64_t stride, int width, Buffer out) {
  const int columns = (width + 15) >> 4;
  for (int item = threadIdx.x; item < columns * out.rows; item += kTileThreads) {
    const int row = small_quotient(item, columns);
    const int x = 16 * (item - row * columns);
    __pipeline_memcpy_async(&shared_at<uint4>(out.at(x, row)), origin + row * stride + x, 16);
  }
}

__device__ __forceinline__ void load_tile(const Source& source, int planes, Range x, Range y, Buffer out) {
  const std::uint8_t* origin = source.begin + y.first * source.row_stride + x.first * source.pixel_bytes;
  if (source.pixel_bytes == 3) return load_pixels<3>(source, origin, x.count, out);
  if (source.pixel_bytes == 4) return load_pixels<4>(source, origin, x.count, out);
#pragma unroll 1
  for (int plane = 0; plane < planes; ++plane, origin += source.plane_stride, out.base += 16 * out.rows) {
    if (source.padded) {
      copy_columns(origin, source.row_stride, x.count, out);
    } else {
      load_pixels<1>(source, origin, x.count, out);
    }
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

}  // namespace tilefeed::detail
