// Writes the part of a level that a brick owns: normalised and placed in the output, or as bytes in scratch.
#pragma once

#include "cuda/kernels/elements.cuh"
#include "cuda/kernels/primitives.cuh"

namespace tilefeed::detail {

inline constexpr int kEmitRows = 4;

template <DType kDType>
inline constexpr int kWidest = kDType == DType::f32 ? 4 : kWidestVector;

/// One brick's share of a sink.
struct alignas(16) EmitWork {
  std::byte* base;
  const int* row_offsets;  ///< Starts at the brick's first row.
  const int* run_offsets;  ///< Covers the whole level, not only this brick.
  int first_x;             ///< The first column to write, counted in the level.
  int vector_bits;

  int first_column;  ///< The same column, counted in the buffer.
  int rows;
  int units;        ///< Vectors in a row.
  int patch_units;  ///< Vectors across a narrow patch, or 0.

  int lanes;  ///< Items in a band of rows.
  int items;
  int channels;
  int vector;

  int channel_stride;
  int copies;
  int copy_stride;
  bool bytes;        ///< Whether components are stored as bytes, without normalising them.
  bool interleaved;  ///< As in Sink.

  Buffer in;  ///< Starts at the brick's first row. Its plane stride is 0 if one plane fills every channel.
};

/// How many elements a thread stores at once. Wide stores are compiled only for the cases that real recipes need. The
/// rest go through `Formula::definition` or the table, one element at a time.
template <DType kDType>
__device__ int vector_for(const Sink& sink, const Job& job, Formula formula) {
  if (sink.scratch) return kWidestVector;
  if (sink.interleaved) {
    return job.vector == kInterleavedRun && (kDType == DType::u8 || formula != Formula::definition) ? job.vector : 1;
  }
  if (kDType == DType::u8) return job.vector == kWidestVector ? kWidestVector : 1;
  if (job.vector == 1 || formula == Formula::definition) return 1;
  return job.vector >= kWidest<kDType> ? kWidest<kDType> : 2;
}

/// `x` and `y` are what the brick owns of the level, whose part in `in` starts at `held_x` and `held_y`.
template <DType kDType>
__device__ EmitWork plan_emit(const Sink& sink, const Job& job, const Encoding& encoding, int planes, Range x, Range y,
                              int held_x, int held_y, Buffer in) {
  const int vector = vector_for<kDType>(sink, job, encoding.formula);
  const int units = small_quotient(x.count + vector - 1, vector);
  const int patch_units = small_quotient(sink.patch_width, vector);
  const int lanes = patch_units > 0 ? small_quotient(units + patch_units - 1, patch_units) * patch_units * 4 : units;
  const auto* offsets = reinterpret_cast<const int*>(job.fragments + sink.offsets);
  in.base += 16 * (y.first - held_y);
  if (planes == 1) in.plane_stride = 0;
  return {.base = sink.scratch ? job.scratch : job.output,
          .row_offsets = offsets + y.first,
          .run_offsets = offsets + sink.row_entries(),
          .first_x = x.first,
          .vector_bits = sink.vector_bits,
          .first_column = x.first - held_x,
          .rows = y.count,
          .units = units,
          .patch_units = patch_units,
          .lanes = lanes,
          .items = lanes * (patch_units > 0 ? (y.count + 15) >> 4 : (y.count + 3) >> 2),
          .channels = sink.scratch ? planes : encoding.channels,
          .vector = vector,
          .channel_stride = static_cast<int>(sink.to.channel_stride),
          .copies = static_cast<int>(sink.to.copies),
          .copy_stride = static_cast<int>(sink.to.copy_stride),
          .bytes = sink.scratch,
          .interleaved = sink.interleaved,
          .in = in};
}

/// Output values are marked to be evicted first, so that L2 keeps the scratch and the halos, which are read again.
/// Bytes may be scratch, so they get an ordinary store.
template <DType kDType, class Vector>
__device__ __forceinline__ void store_global(std::byte* first, unsigned offset, Vector values) {
  auto* target = reinterpret_cast<Vector*>(advanced(first, offset, element_bytes(kDType)));
  if constexpr (kDType != DType::u8) {
    __stcs(target, values);
  } else {
    __stwb(target, values);
  }
}

/// A thread takes one vector of 4 rows, in every channel. Lanes run along x, or, in narrow patches, along one patch and
/// then down it, so that a warp always writes long runs of memory. `vector_at(channel, address)` gives the elements for
/// the components at that address in shared memory.
template <DType kDType, int kVector, class VectorAt>
__device__ __forceinline__ void store_planes(const EmitWork& work, const VectorAt& vector_at) {
  constexpr int kElementBytes = element_bytes(kDType);
  using Vector = Elements<kDType, kVector>;
  const int lane_rows = work.patch_units > 0 ? kBandRows / kEmitRows : 1;

#pragma unroll 1
  for (int item = thread_index(); item < work.items; item += kBrickThreads) {
    const int band = small_quotient(item, work.lanes);
    int unit = item - band * work.lanes;
    int first_row = band * kEmitRows * lane_rows;
    if (work.patch_units > 0) {
      // A run is one row of one patch. Four runs in turn take the first four rows of the same patch.
      const unsigned run = small_quotient(unit, work.patch_units);
      first_row += run % 4;
      unit += (run / 4 - run) * work.patch_units;
      if (unit >= work.units) continue;
    }
    const unsigned x = work.first_x + unit * kVector;
    // The table has one offset for each run of 2^vector_bits columns. The low bits of `x` are its place in the run.
    const unsigned place = (x & ~(~0U << work.vector_bits)) * (kVector == 1 && work.interleaved ? 3 : 1);
    const unsigned column = load_global(work.run_offsets + (x >> work.vector_bits)) + place;
    unsigned offsets[kEmitRows];
#pragma unroll
    for (int i = 0; i < kEmitRows; ++i) {
      offsets[i] = column + load_global(work.row_offsets + static_cast<unsigned>(first_row + i * lane_rows));
    }
    const int rows_left = work.rows - first_row;
    const int source = work.in.at(work.first_column + unit * kVector, first_row);
#pragma unroll
    for (int channel = 0; channel < 3; ++channel) {
      if (channel >= work.channels) break;
      Vector values[kEmitRows];
#pragma unroll
      for (int i = 0; i < kEmitRows; ++i) {
        values[i] = vector_at(channel, source + channel * work.in.plane_stride + 16 * i * lane_rows);
      }
      const auto store = [&](int copy) {
        std::byte* first =
            work.base + std::int64_t{channel * work.channel_stride + copy * work.copy_stride} * kElementBytes;
#pragma unroll
        for (int i = 0; i < kEmitRows; ++i) {
          if (i * lane_rows < rows_left) store_global<kDType>(first, offsets[i], values[i]);
        }
      };
      store(0);
#pragma unroll 1
      for (int copy = 1; copy < work.copies; ++copy) store(copy);
    }
  }
}

template <DType kDType, Formula kFormula, int kVector>
__device__ void emit(const EmitWork& work, const Encoding& encoding) {
  store_planes<kDType, kVector>(work, [&](int channel, int address) {
    return encode<kDType, kFormula, kVector>(shared_at<Word<kVector>>(address), encoding, channel);
  });
}

/// For channels that come last. Three threads share four pixels of 4 rows, and each stores four of a row's 12 elements.
template <DType kDType, Formula kFormula>
__device__ void emit_pixels(const EmitWork& work, const Encoding& encoding) {
  static_assert(kInterleavedRun == 4);
  const int lanes = 3 * work.units;
#pragma unroll 1
  for (int item = thread_index(); item < 3 * work.items; item += kBrickThreads) {
    const int band = small_quotient(item, lanes);
    const unsigned lane = item - band * lanes;
    const unsigned unit = lane / 3;
    const unsigned third = lane % 3;
    // Element i of this thread's four is of the pixel `(4 * third + i) / 3`. Its first and last share a channel.
    const unsigned channels[3]{third, (third + 1) % 3, (third + 2) % 3};
    const unsigned pick_two = third | (4 + (4 * third + 1) / 3) << 4 | (third + 1) << 12;
    const unsigned pick_third = 0x3010 | (4 + (4 * third + 2) / 3) << 8;
    const unsigned column = load_global(work.run_offsets + (work.first_x >> 2) + unit) + 4 * third;
#pragma unroll
    for (int i = 0; i < kEmitRows; ++i) {
      const int row = band * kEmitRows + i;
      const unsigned offset = column + load_global(work.row_offsets + row);
      const int source = work.in.at(work.first_column + 4 * unit, row);
      const auto plane = [&](int k) { return shared_at<std::uint32_t>(source + channels[k] * work.in.plane_stride); };
      const std::uint32_t bytes = __byte_perm(__byte_perm(plane(0), plane(1), pick_two), plane(2), pick_third);
      const auto values = encode_each<kDType, kFormula, 4>(bytes, encoding, [&](int k) { return channels[k % 3]; });
      if (row < work.rows) store_global<kDType>(work.base, offset, values);
    }
  }
}

template <DType kDType, Formula kFormula>
__device__ void emit_vectors(const EmitWork& work, const Encoding& encoding) {
  if (work.interleaved) {
    emit_pixels<kDType, kFormula>(work, encoding);
  } else if (work.vector == 2) {
    emit<kDType, kFormula, 2>(work, encoding);
  } else {
    emit<kDType, kFormula, kWidest<kDType>>(work, encoding);
  }
}

template <DType kDType>
__device__ __forceinline__ void emit_brick(EmitWork work, const Encoding& encoding) {
  constexpr Formula kShortest = kDType == DType::f32 ? Formula::three_ops : Formula::one_fma;
  if (work.vector == 1) {
    if constexpr (kDType != DType::u8) {
      if (encoding.formula == Formula::table) return emit<kDType, Formula::table, 1>(work, encoding);
    }
    return emit<kDType, Formula::definition, 1>(work, encoding);
  }
  if (kDType == DType::u8 && work.interleaved) return emit_pixels<DType::u8, Formula::definition>(work, encoding);
  if (work.bytes || kDType == DType::u8) return emit<DType::u8, Formula::definition, kWidestVector>(work, encoding);
  if constexpr (kDType != DType::u8) {
    if (encoding.formula == kShortest) return emit_vectors<kDType, kShortest>(work, encoding);
    if (encoding.formula == Formula::six_ops) return emit_vectors<kDType, Formula::six_ops>(work, encoding);
    emit_vectors<kDType, Formula::table>(work, encoding);
  }
}

template <DType kDType, int kVector>
__device__ void fill(const EmitWork& work, const std::uint32_t (&elements)[3]) {
  store_planes<kDType, kVector>(work, [&](int channel, int) { return repeated<kDType, kVector>(elements[channel]); });
}

/// Writes the padding, or one colour.
template <DType kDType>
__device__ __forceinline__ void fill_brick(EmitWork work, const Chain& chain, const Encoding& encoding) {
  const auto element = [&](int channel) {
    return chain.content == Content::zero ? encoding.padding[channel]
                                          : encoded_as<kDType>(chain.colour[channel], encoding, channel);
  };
  const std::uint32_t elements[3]{element(0), element(1), element(2)};
  if (work.vector == kWidest<kDType>) return fill<kDType, kWidest<kDType>>(work, elements);
  if (work.vector == 2) return fill<kDType, 2>(work, elements);
  fill<kDType, 1>(work, elements);
}

}  // namespace tilefeed::detail
