// Writes the part of a level that a tile owns: normalised and placed in the output, or as bytes in scratch.
#pragma once

#include "cuda/kernels/elements.cuh"
#include "cuda/kernels/primitives.cuh"

#ifndef TF_STCS
#define TF_STCS 1
#endif

namespace tilefeed::detail {

/// One tile's share of a sink.
struct EmitWork {
  const Sink& sink;
  const Encoding& encoding;
  std::byte* base;
  int planes;
  int channels;
  Range x;  ///< In the level's coordinates.
  int rows;
  int first_column;  ///< In the buffer.
  int first_row;
  int row_offsets;
  Buffer in;
};

/// `AxisStrides::offset` for an image whose offsets fit 31 bits, and coordinates below kLargestTiledSide.
__device__ __forceinline__ int small_offset(const AxisStrides& axis, int coordinate) {
  const int run = small_quotient(coordinate, axis.inner);
  const int outer = small_quotient(run, axis.middle);
  return (coordinate - run * axis.inner) * static_cast<int>(axis.inner_stride) +
         (run - outer * axis.middle) * static_cast<int>(axis.middle_stride) +
         outer * static_cast<int>(axis.outer_stride);
}

/// The element offset of each owned row, then -1 up to a multiple of 16 rows.
__device__ __forceinline__ void tabulate_rows(const Sink& sink, Range owned, int row_offsets) {
#pragma unroll 1
  for (int row = threadIdx.x; row < ((owned.count + 15) & ~15); row += kTileThreads) {
    const int offset = static_cast<int>(sink.to.offset) + small_offset(sink.to.y, sink.y + owned.first + row);
    shared_at<int>(row_offsets + 4 * row) = row < owned.count ? offset : -1;
  }
}

/// A thread takes one vector of 4 rows, in every channel. Lanes run along x, or, in narrow patches, along one patch and
/// then down it, so that a warp always writes long runs of memory.
template <DType kDType, Formula kFormula, int kVector>
__device__ void emit(const EmitWork& work) {
  using Element = Elements<kDType, 1>;
  using Vector = Elements<kDType, kVector>;
  constexpr int kRows = 4;
  const Destination& to = work.sink.to;
  const int patch_units = work.sink.patch_width / kVector;
  const int lane_rows = patch_units > 0 ? 4 : 1;
  const int units = ceil_div<unsigned>(work.x.count, kVector);
  const int lanes = patch_units > 0 ? small_quotient(units + patch_units - 1, patch_units) * patch_units * 4 : units;
  const int bands = patch_units > 0 ? (work.rows + 15) >> 4 : (work.rows + 3) >> 2;
  const int plane_step = work.planes == 1 ? 0 : work.in.plane_stride;
  const auto channel_stride = static_cast<int>(to.channel_stride);
  const int copies = static_cast<int>(to.copies);

#pragma unroll 1
  for (int item = threadIdx.x; item < lanes * bands; item += kTileThreads) {
    const int band = small_quotient(item, lanes);
    int unit = item - band * lanes;
    int first_row = band * kRows * lane_rows;
    if (patch_units > 0) {
      const int run = small_quotient(unit, patch_units);
      first_row += run % 4;
      unit += (run / 4 - run) * patch_units;
      if (unit >= units) continue;
    }
    const int column = small_offset(to.x, work.sink.x + work.x.first + unit * kVector);
    const int source = work.in.at(work.first_column + unit * kVector, work.first_row + first_row);
    int rows[kRows];
#pragma unroll
    for (int i = 0; i < kRows; ++i) rows[i] = shared_at<int>(work.row_offsets + 4 * (first_row + i * lane_rows));
#pragma unroll
    for (int channel = 0; channel < 3; ++channel) {
      if (channel >= work.channels) break;
      Vector values[kRows];
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const auto bytes = shared_at<Word<kVector>>(source + channel * plane_step + 16 * i * lane_rows);
        values[i] = encode<kDType, kFormula, kVector>(bytes, work.encoding, channel);
      }
      Element* first = reinterpret_cast<Element*>(work.base) + (column + channel * channel_stride);
      int copy = 0;
#pragma unroll 1
      while (true) {
#pragma unroll
        for (int i = 0; i < kRows; ++i) {
          if (rows[i] < 0) continue;
          auto* target = reinterpret_cast<Vector*>(first + rows[i]);
          // Values are evicted first, so that L2 keeps the scratch and the halos, which are read again.
          if (TF_STCS && kDType != DType::u8) {
            __stcs(target, values[i]);
          } else {
            __stwb(target, values[i]);
          }
        }
        if (++copy == copies) break;
        first += to.copy_stride;
      }
    }
  }
}

template <DType kDType, Formula kFormula>
__device__ void emit(const EmitWork& work, int vector) {
  constexpr int kWidest = kDType == DType::f32 ? 4 : kWidestVector;
  if (vector >= kWidest) return emit<kDType, kFormula, kWidest>(work);
  emit<kDType, kFormula, 2>(work);
}

/// Only what real recipes need is compiled in every width; the definition takes the rest, one element at a time.
template <DType kDType>
__device__ void emit_values(const EmitWork& work, int vector) {
  constexpr Formula kShortest = kDType == DType::f32 ? Formula::three_ops : Formula::one_fma;
  const Formula formula = work.encoding.formula;
  if (vector == 1 || formula == Formula::definition) return emit<kDType, Formula::definition, 1>(work);
  if (formula == kShortest) return emit<kDType, kShortest>(work, vector);
  emit<kDType, Formula::six_ops>(work, vector);
}

template <DType kDType>
__device__ __forceinline__ void emit_tile(const EmitWork& work, int vector) {
  if (work.sink.scratch || (kDType == DType::u8 && vector == kWidestVector)) {
    emit<DType::u8, Formula::definition, kWidestVector>(work);
  } else if constexpr (kDType == DType::u8) {
    emit<DType::u8, Formula::definition, 1>(work);
  } else {
    emit_values<kDType>(work, vector);
  }
}

}  // namespace tilefeed::detail
