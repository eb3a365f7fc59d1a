// Brings a brick's pixels into shared memory, as planes.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/kernels/primitives.cuh"

namespace tilefeed::detail {

/// Splits four interleaved pixels into one word each of red, green and blue (or blue, green and red). Each hex digit of
/// a `__byte_perm` selector, from the lowest, picks one byte of the result: 0 to 3 from the first word, and 4 to 7 from
/// the second. The names list a word's bytes, from the lowest.
__device__ __forceinline__ uint3 to_planes(const std::uint32_t (&words)[3]) {
  const std::uint32_t g0b0g1b1 = __byte_perm(words[0], words[1], 0x5421);
  const std::uint32_t r2g2r3g3 = __byte_perm(words[1], words[2], 0x6532);
  return {__byte_perm(words[0], r2g2r3g3, 0x6430), __byte_perm(g0b0g1b1, r2g2r3g3, 0x7520),
          __byte_perm(g0b0g1b1, words[2], 0x7431)};
}

/// The same for pixels of four bytes, whose last byte is dropped.
__device__ __forceinline__ uint3 to_planes(const std::uint32_t (&words)[4]) {
  const std::uint32_t r0r1g0g1 = __byte_perm(words[0], words[1], 0x5140);
  const std::uint32_t r2r3g2g3 = __byte_perm(words[2], words[3], 0x5140);
  return {__byte_perm(r0r1g0g1, r2r3g2g3, 0x5410), __byte_perm(r0r1g0g1, r2r3g2g3, 0x7632),
          __byte_perm(__byte_perm(words[0], words[1], 0x62), __byte_perm(words[2], words[3], 0x62), 0x5410)};
}

enum class Pixels { three_bytes, four_bytes, planar, padded_planar };

/// The part of the source that a brick needs.
struct alignas(16) LoadWork {
  const std::uint8_t* origin;
  std::int64_t row_stride;
  /// A thread reads whole words, which reach beyond its pixels. They stay inside the image if the thread's first pixel
  /// in each row lies between these two addresses.
  const std::uint8_t* safe_begin;
  const std::uint8_t* safe_end;
  int width;
  int rows;
  Pixels pixels;
  bool aligned;
  Buffer out;  ///< Its plane stride is negative for blue-first pixels.
  std::int64_t plane_stride;
  int planes;
  /// `row_stride` in 32 bits. If it does not fit, `safe_end` is null, so that every pixel takes the bytewise path.
  std::uint32_t short_stride;
};

template <int kPixelBytes>
inline constexpr int kLoadRows = kPixelBytes == 1 ? 8 : 4;

__device__ __forceinline__ LoadWork plan_load(const Source& source, int planes, Range x, Range y, Buffer out) {
  const int bytes = source.pixel_bytes;
  const std::uint8_t* origin = source.begin + y.first * source.row_stride + x.first * bytes;
  if (source.blue_first) {
    out.base += 2 * out.plane_stride;
    out.plane_stride = -out.plane_stride;
  }
  const Pixels planar = source.padded ? Pixels::padded_planar : Pixels::planar;
  const bool stride_fits = static_cast<std::uint32_t>(source.row_stride) == source.row_stride;
  const std::int64_t strides = source.row_stride | (bytes == 1 && planes > 1 ? source.plane_stride : 0);
  return {.origin = origin,
          .row_stride = source.row_stride,
          .safe_begin = source.begin + 3,
          .safe_end = stride_fits ? source.end - 4 * (bytes + 1) : nullptr,
          .width = x.count,
          .rows = y.count,
          .pixels = bytes == 1 ? planar : (bytes == 3 ? Pixels::three_bytes : Pixels::four_bytes),
          // The OR of some numbers is a multiple of 4 only if each of them is.
          .aligned = (reinterpret_cast<std::uintptr_t>(origin) | strides) % 4 == 0,
          .out = out,
          .plane_stride = source.plane_stride,
          .planes = planes,
          .short_stride = static_cast<std::uint32_t>(source.row_stride)};
}

/// One warp prefetches the whole brick into L2. The loads cannot ask for it all at once, since a thread has registers
/// for only a few rows.
__device__ __forceinline__ void prefetch_brick(const LoadWork& work, int pixel_bytes, int lane) {
  if (work.pixels == Pixels::padded_planar) return;
  const int bytes = work.width * pixel_bytes;
#pragma unroll 1
  for (int plane = 0; plane < (pixel_bytes == 1 ? work.planes : 1); ++plane) {
#pragma unroll 1
    for (int row = lane; row < work.rows; row += 32) {
      const std::uint8_t* first = work.origin + plane * work.plane_stride + row * work.row_stride;
#pragma unroll 4
      for (int byte = 0; byte < bytes; byte += 128) prefetch_to_l2(first + byte);
    }
  }
}

/// A thread takes 4 pixels of a few rows, as the aligned words that cover them.
template <int kPixelBytes, bool kAligned>
__device__ void load_pixels(const LoadWork& work) {
  constexpr int kRows = kLoadRows<kPixelBytes>;
  constexpr int kPlanes = kPixelBytes == 1 ? 1 : 3;
  constexpr int kWords = kAligned ? kPixelBytes : kPixelBytes + 1;
  const int plane_stride = work.out.plane_stride;
  const int units = (work.width + 3) >> 2;
  const int items = units * ceil_div<unsigned>(work.rows, kRows);

#pragma unroll 1
  for (int item = threadIdx.x; item < items; item += kBrickThreads) {
    const int band = small_quotient(item, units);
    const unsigned x = 4 * (item - band * units);
    const unsigned y = band * kRows;
    const unsigned rows = min(kRows, work.rows - static_cast<int>(y));
    const std::uint8_t* from = advanced(advanced(work.origin, x, kPixelBytes), y, work.short_stride);
    const int to = work.out.at(x, y);

    // Near the ends of the image, whole words could reach outside it, so these pixels are read byte by byte.
    if (from < work.safe_begin || advanced(from, kRows - 1, work.short_stride) > work.safe_end) {
#pragma unroll 1
      for (int i = 0; i < 4 * rows; ++i) {
        if (x + i % 4 >= work.width) continue;
        const std::uint8_t* pixel = work.origin + (y + i / 4) * work.row_stride + (x + i % 4) * kPixelBytes;
        for (int plane = 0; plane < kPlanes; ++plane) {
          shared_at<std::uint8_t>(to + plane * plane_stride + i / 4 * 16 + i % 4) = pixel[plane];
        }
      }
      continue;
    }

    std::uint32_t raw[kRows][kWords];
    std::uint32_t skew[kRows];
#pragma unroll
    for (unsigned row = 0; row < kRows; ++row) {
      const auto address = reinterpret_cast<std::uintptr_t>(row == 0 ? from : advanced(from, row, work.short_stride));
      skew[row] = address;  // Only its low two bits matter: the first pixel's place in its word.
      const auto* words = reinterpret_cast<const std::uint32_t*>(kAligned ? address : address & ~3ULL);
#pragma unroll
      for (int i = 0; i < kWords; ++i) raw[row][i] = load_global(words + i);
    }
#pragma unroll
    for (unsigned row = 0; row < kRows; ++row) {
      const int line = to + 16 * row;
      std::uint32_t words[kPixelBytes];
#pragma unroll
      for (int i = 0; i < kPixelBytes; ++i) {
        words[i] = raw[row][i];
        if constexpr (!kAligned) words[i] = four_bytes_from(raw[row][i], raw[row][i + 1], skew[row]);
      }
      const bool is_held = row == 0 || row < rows;  // The last band reads past the brick, which spares a branch.
      if constexpr (kPixelBytes == 1) {
        store_shared_if(is_held, line, words[0]);
      } else {
        const uint3 planes = to_planes(words);
        store_shared_if(is_held, line, planes.x);
        store_shared_if(is_held, line + plane_stride, planes.y);
        store_shared_if(is_held, line + 2 * plane_stride, planes.z);
      }
    }
  }
}

template <int kPixelBytes>
__device__ void load_pixels(const LoadWork& work) {
  if (work.aligned) {
    load_pixels<kPixelBytes, true>(work);
  } else {
    load_pixels<kPixelBytes, false>(work);
  }
}

/// Copies planes whose rows are whole, aligned columns of the buffer. A thread keeps to one column.
__device__ __forceinline__ void copy_columns(const LoadWork& work) {
  const int columns = (work.width + 15) >> 4;
  const int rows_apart = max(small_quotient(kBrickThreads, columns), 1);
  const int first_row = small_quotient(threadIdx.x, columns);
  if (first_row >= rows_apart) return;
#pragma unroll 1
  for (int column = threadIdx.x - first_row * columns; column < columns; column += kBrickThreads) {
#pragma unroll 1
    for (int plane = 0; plane < work.planes; ++plane) {
      const std::uint8_t* from = work.origin + plane * work.plane_stride + first_row * work.row_stride + 16 * column;
      const int to = work.out.at(16 * column, 0) + plane * work.out.plane_stride;
#pragma unroll 2
      for (int row = first_row; row < work.rows; row += rows_apart, from += rows_apart * work.row_stride) {
        __pipeline_memcpy_async(&shared_at<uint4>(to + 16 * row), from, 16);
      }
    }
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

__device__ __forceinline__ void load_brick(LoadWork work) {
  if (work.pixels == Pixels::three_bytes) return load_pixels<3>(work);
  if (work.pixels == Pixels::four_bytes) return load_pixels<4>(work);
  if (work.pixels == Pixels::padded_planar) return copy_columns(work);
#pragma unroll 1
  for (int plane = 0; plane < work.planes; ++plane) {
    load_pixels<1>(work);
    work.origin += work.plane_stride;
    work.out.base += work.out.plane_stride;
  }
}

}  // namespace tilefeed::detail
