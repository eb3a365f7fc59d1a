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

/// The part of one plane, or of three interleaved ones, that a tile needs.
struct Window {
  const std::uint8_t* origin;
  int width;
  int rows;
};

/// Asks for all of the tile at once, so that the loads, which registers limit to a few rows, find it in L2.
__device__ __forceinline__ void prefetch_rows(const Source& source, const Window& window) {
  const int bytes = window.width * source.pixel_bytes;
#pragma unroll 1
  for (int row = threadIdx.x / 4; row < window.rows; row += kTileThreads / 4) {
#pragma unroll 1
    for (int byte = threadIdx.x % 4 * 128; byte < bytes; byte += 4 * 128) {
      prefetch_to_l2(window.origin + row * source.row_stride + byte);
    }
  }
}

/// A thread takes 4 pixels of a few rows, as the aligned words that cover them.
template <int kPixelBytes, bool kAligned>
__device__ void load_pixels(const Source& source, const Window& window, Buffer out) {
  constexpr int kRows = kPixelBytes == 1 ? 8 : TF_ROWS;
  constexpr int kPlanes = kPixelBytes == 1 ? 1 : 3;
  const auto stride = static_cast<std::uint32_t>(source.row_stride);
  const int plane_step = source.blue_first ? -out.plane_stride : out.plane_stride;
  if (source.blue_first) out.base -= 2 * plane_step;
  const int units = (window.width + 3) >> 2;
  // The words at an image's two ends may reach outside its allocation, and a stride may not fit 32 bits.
  const std::uint8_t* safe_begin = source.begin + 3;
  const std::uint8_t* safe_end = stride == source.row_stride ? source.end - (4 * kPixelBytes + 3) : nullptr;

#pragma unroll 1
  for (int item = threadIdx.x; item < units * ceil_div<unsigned>(window.rows, kRows); item += kTileThreads) {
    const int band = small_quotient(item, units);
    const int x = 4 * (item - band * units);
    // The last band repeats the last row, which spares a branch.
    const unsigned last = min(kRows, window.rows - band * kRows) - 1;
    const std::uint8_t* from =
        window.origin + x * kPixelBytes + std::uint64_t{stride} * static_cast<unsigned>(band * kRows);
    const int to = out.at(x, band * kRows);

    if (from < safe_begin || from + std::uint64_t{stride} * last > safe_end) {
#pragma unroll 1
      for (int i = 0; i < 4 * (last + 1); ++i) {
        if (x + i % 4 >= window.width) continue;
        const std::uint8_t* pixel =
            window.origin + (band * kRows + i / 4) * source.row_stride + (x + i % 4) * kPixelBytes;
        for (int plane = 0; plane < kPlanes; ++plane) {
          shared_at<std::uint8_t>(to + plane * plane_step + i / 4 * 16 + i % 4) = pixel[plane];
        }
      }
      continue;
    }

    std::uint32_t raw[kRows][kPixelBytes + 1];
    std::uint32_t skew[kRows];
#pragma unroll
    for (unsigned row = 0; row < kRows; ++row) {
      const auto address = reinterpret_cast<std::uintptr_t>(from + std::uint64_t{stride} * min(row, last));
      skew[row] = kAligned ? 0 : address & 3;
      const auto* words = reinterpret_cast<const std::uint32_t*>(kAligned ? address : address & ~3ULL);
#pragma unroll
      for (int i = 0; i < kPixelBytes; ++i) raw[row][i] = __ldg(words + i);
      raw[row][kPixelBytes] = skew[row] != 0 ? __ldg(words + kPixelBytes) : 0;
    }
#pragma unroll
    for (unsigned row = 0; row < kRows; ++row) {
      const int line = to + 16 * min(row, last);
      std::uint32_t words[kPixelBytes];
#pragma unroll
      for (int i = 0; i < kPixelBytes; ++i) {
        words[i] = kAligned ? raw[row][i] : __funnelshift_r(raw[row][i], raw[row][i + 1], 8 * skew[row]);
      }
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

template <int kPixelBytes>
__device__ void load_pixels(const Source& source, const Window& window, Buffer out) {
  if (TF_PREFETCH) prefetch_rows(source, window);
  const bool aligned = (reinterpret_cast<std::uintptr_t>(window.origin) | source.row_stride) % 4 == 0;
  aligned ? load_pixels<kPixelBytes, true>(source, window, out) : load_pixels<kPixelBytes, false>(source, window, out);
}

/// Starts to copy planes whose rows are whole, aligned columns of the buffer. A thread keeps to one column.
__device__ __forceinline__ void copy_columns(const Source& source, const Window& window, int planes, Buffer out) {
  const int columns = (window.width + 15) >> 4;
  const int row_step = max(small_quotient(kTileThreads, columns), 1);
  const int first_row = small_quotient(threadIdx.x, columns);
  if (first_row >= row_step) return;
#pragma unroll 1
  for (int column = threadIdx.x - first_row * columns; column < columns; column += kTileThreads) {
#pragma unroll 1
    for (int plane = 0; plane < planes; ++plane) {
      const std::uint8_t* from =
          window.origin + plane * source.plane_stride + first_row * source.row_stride + 16 * column;
      const int to = out.at(16 * column, 0) + plane * out.plane_stride;
#pragma unroll 2
      for (int row = first_row; row < window.rows; row += row_step, from += row_step * source.row_stride) {
        __pipeline_memcpy_async(&shared_at<uint4>(to + 16 * row), from, 16);
      }
    }
  }
}

__device__ __forceinline__ void load_tile(const Source& source, int planes, Range x, Range y, Buffer out) {
  Window window{source.begin + y.first * source.row_stride + x.first * source.pixel_bytes, x.count, y.count};
  if (source.pixel_bytes == 3) return load_pixels<3>(source, window, out);
  if (source.pixel_bytes == 4) return load_pixels<4>(source, window, out);
  if (source.padded) {
    copy_columns(source, window, planes, out);
    __pipeline_commit();
    return __pipeline_wait_prior(0);
  }
#pragma unroll 1
  for (int plane = 0; plane < planes; ++plane, window.origin += source.plane_stride, out.base += out.plane_stride) {
    load_pixels<1>(source, window, out);
  }
}

}  // namespace tilefeed::detail
