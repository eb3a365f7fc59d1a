// The passes for AVX-512 with VNNI and VBMI. quad_table.hpp explains quads, limbs and blocks.
// The result is exact: shifting a limb's sum down before adding the next limb's drops only bits that the last shift
// would drop.
#if defined(TILEFEED_CPU_QUADS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TILEFEED_CPU_QUADS_INL
#undef TILEFEED_CPU_QUADS_INL
#else
#define TILEFEED_CPU_QUADS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>

#include "cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
namespace tilefeed::detail::cpu::HWY_NAMESPACE::quads {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::Full512<std::uint8_t> kU8;
constexpr hn::Full512<std::int32_t> kI32;
using Bytes = hn::Vec512<std::uint8_t>;
using Sums = hn::Vec512<std::int32_t>;

/// Four vectors of sums, which pack into one vector of components.
using FourSums = std::array<Sums, 4>;

constexpr int kStripRows = 16;

/// Adds each lane's four products. Highway 1.0.3 has no such operation, nor enables the intrinsic.
/// `volatile` keeps independent sums interleaved as they are written.
HWY_INLINE Sums dot(Sums sums, Bytes components, Bytes limbs) {
  asm volatile("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(components.raw), "v"(limbs.raw));
  return sums;
}

HWY_INLINE Bytes permute(Bytes bytes, Bytes indices) {
  return Bytes{_mm512_maskz_permutexvar_epi8(~__mmask64{0}, indices.raw, bytes.raw)};
}

HWY_INLINE Sums rounding() { return hn::Set(kI32, 1 << (kWeightBits - 1)); }

/// Takes sums in units of the high limb. Each 16 bytes of the result are 4 components from each of them.
HWY_INLINE Bytes pack(const FourSums& sums) {
  constexpr int kShift = kWeightBits - 16;
  return Bytes{_mm512_packus_epi16(_mm512_srai_epi16(_mm512_packs_epi32(sums[0].raw, sums[1].raw), kShift),
                                   _mm512_srai_epi16(_mm512_packs_epi32(sums[2].raw, sums[3].raw), kShift))};
}

/// A short filter, whose limbs stay in registers.
template <int kQuads>
struct ShortFilter {
  std::array<Bytes, std::size_t{kQuads} * kLimbs> limbs;

  /// `quad(i, q)` is quad q of the components for sum i.
  template <class Quad>
  HWY_INLINE FourSums operator()(Quad quad) const {
    FourSums sums;
    std::array<std::array<Bytes, kQuads>, 4> components;
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) {
      sums[i] = rounding();
      HWY_UNROLL(4)
      for (int q = 0; q < kQuads; ++q) components[i][q] = quad(i, q);
    }
    HWY_UNROLL(3)
    for (int limb = 0; limb < kLimbs; ++limb) {
      HWY_UNROLL(4)
      for (int q = 0; q < kQuads; ++q) {
        HWY_UNROLL(4)
        for (int i = 0; i < 4; ++i) {
          if (limb > 0 && q == 0) sums[i] = hn::ShiftRight<8>(sums[i]);
          sums[i] = dot(sums[i], components[i][q], limbs[q * kLimbs + limb]);
        }
      }
    }
    return sums;
  }
};

/// A filter of any length, with limbs from `limb(index)`. The sums are whole, modulo 2^32, and not rounded.
template <class Quad, class Limb>
HWY_INLINE FourSums long_filter(int quads, Quad quad, Limb limb) {
  const Sums zero = hn::Zero(kI32);
  FourSums low{zero, zero, zero, zero};
  FourSums middle = low;
  FourSums high = low;
  std::ptrdiff_t q = 0;
  do {
    const std::array limbs{limb(q * kLimbs), limb(q * kLimbs + 1), limb(q * kLimbs + 2)};
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) {
      const Bytes components = quad(i, q);
      low[i] = dot(low[i], components, limbs[0]);
      middle[i] = dot(middle[i], components, limbs[1]);
      high[i] = dot(high[i], components, limbs[2]);
    }
  } while (++q < quads);
  HWY_UNROLL(4)
  for (int i = 0; i < 4; ++i) low[i] = low[i] + hn::ShiftLeft<8>(middle[i]) + hn::ShiftLeft<16>(high[i]);
  return low;
}

HWY_INLINE Bytes pack_whole(FourSums sums) {
  HWY_UNROLL(4)
  for (Sums& sum : sums) sum = hn::ShiftRight<16>(sum + rounding());
  return pack(sums);
}

/// A strip's rows in fours, the last repeated to fill its four.
struct Strip {
  std::array<const std::uint8_t*, kStripRows> in;
  std::array<std::uint8_t*, kStripRows> out;

  explicit Strip(const PassJob& job) {
    for (int row = 0; row < kStripRows; ++row) {
      in[row] = job.in[std::min(row, job.rows - 1)];
      out[row] = job.out[std::min(row, job.rows - 1)];
    }
  }

  /// Stores 16 packed components in each of four rows.
  HWY_INLINE void store(Bytes packed, int row, std::ptrdiff_t x) const {
    // `pack` leaves word i of each 16 bytes to row i. This 4 x 4 transposition brings each row's words together.
    alignas(kWindow) static constexpr std::array kByRow{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    const Sums rows = hn::TableLookupLanes(hn::BitCast(kI32, packed), hn::SetTableIndices(kI32, kByRow.data()));
    const auto at = [&](int i) { return reinterpret_cast<__m128i*>(out[row + i] + x); };
    *at(0) = hn::LowerHalf(hn::LowerHalf(rows)).raw;
    *at(1) = _mm512_maskz_extracti32x4_epi32(0xFF, rows.raw, 1);
    *at(2) = _mm512_maskz_extracti32x4_epi32(0xFF, rows.raw, 2);
    *at(3) = _mm512_maskz_extracti32x4_epi32(0xFF, rows.raw, 3);
  }
};

/// One block of a short filter, in all rows of the strip.
template <int kQuads>
HWY_INLINE void resample_block(const Strip& strip, int rows, const std::uint8_t* vectors, std::ptrdiff_t start,
                               std::ptrdiff_t x, Prefetcher& ahead) {
  std::array<Bytes, kQuads> indices;
  ShortFilter<kQuads> filter;
  HWY_UNROLL(4)
  for (int q = 0; q < kQuads; ++q) indices[q] = hn::Load(kU8, vectors) + hn::Set(kU8, q * kQuad);
  HWY_UNROLL(12)
  for (Bytes& limbs : filter.limbs) limbs = hn::Load(kU8, vectors += kWindow);
  for (int row = 0; row < rows; row += 4) {
    ahead.advance();
    const auto quad = [&](int i, int q) HWY_ATTR {
      Bytes window = hn::LoadU(kU8, strip.in[row + i] + start);
      // Keeps the window in a register. Otherwise GCC loads it again for each quad, across two cache lines.
      asm("" : "+v"(window.raw));
      return permute(window, indices[q]);
    };
    strip.store(pack(filter(quad)), row, x);
  }
}

template <int kQuads>
void resample_short_rows(const PassJob& job) {
  const RowQuads& table = job.table->row_quads;
  const Strip strip(job);
  const int rows = job.rows;
  const std::uint8_t* vectors = table.vectors.get();
  const std::ptrdiff_t block_bytes = table.block_bytes();
  Prefetcher ahead(job.upcoming, table.blocks.size() * ceil_div(rows, 4));
  std::ptrdiff_t x = 0;
  for (const auto [start, rounds] : table.blocks) {
    if (rounds < kQuads) {  // Most blocks of a slight bicubic reduction, where few outputs have a fifth tap.
      resample_block<std::max(kQuads - 1, 1)>(strip, rows, vectors, start, x, ahead);
    } else {
      resample_block<kQuads>(strip, rows, vectors, start, x, ahead);
    }
    vectors += block_bytes;
    x += kQuadLanes;
  }
}

/// The whole sums of four rows for `kBlocks` blocks from `block` on, added up until they fit one vector a row.
template <int kBlocks>
HWY_INLINE FourSums sum_blocks(const RowQuads& table, std::ptrdiff_t block, const std::uint8_t* const* rows,
                               Prefetcher& ahead) {
  if constexpr (kBlocks == 1) {
    ahead.advance();
    const std::uint8_t* const vectors = table.vectors.get() + block * table.block_bytes();
    const Bytes indices = hn::Load(kU8, vectors);
    const std::ptrdiff_t start = table.blocks[block].start;
    const std::ptrdiff_t stride = std::ptrdiff_t{table.lanes_per_output} * kQuad;
    return long_filter(
        table.blocks[block].rounds,
        [&](int i, std::ptrdiff_t q)
            HWY_ATTR { return permute(hn::LoadU(kU8, rows[i] + start + q * stride), indices); },
        [&](std::ptrdiff_t limb) HWY_ATTR { return hn::Load(kU8, vectors + (1 + limb) * kWindow); });
  } else {
    FourSums left = sum_blocks<kBlocks / 2>(table, block, rows, ahead);
    const FourSums right = sum_blocks<kBlocks / 2>(table, block + kBlocks / 2, rows, ahead);
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) {
      left[i] = hn::ConcatEven(kI32, right[i], left[i]) + hn::ConcatOdd(kI32, right[i], left[i]);
    }
    return left;
  }
}

template <int kLanesPerOutput>
void resample_long_rows(const PassJob& job) {
  const RowQuads& table = job.table->row_quads;
  const Strip strip(job);
  const int rows = job.rows;
  Prefetcher ahead(job.upcoming, table.blocks.size() * ceil_div(rows, 4));
  for (std::ptrdiff_t x = 0, block = 0; x < job.width; x += kQuadLanes, block += kLanesPerOutput) {
    for (int row = 0; row < rows; row += 4) {
      strip.store(pack_whole(sum_blocks<kLanesPerOutput>(table, block, &strip.in[row], ahead)), row, x);
    }
  }
}

inline void horizontal(const PassJob& job) {
  static constexpr std::array kShort{resample_short_rows<1>, resample_short_rows<2>, resample_short_rows<3>,
                                     resample_short_rows<4>};
  static constexpr std::array kLong{resample_long_rows<1>, resample_long_rows<2>, resample_long_rows<4>,
                                    resample_long_rows<8>, resample_long_rows<16>};
  const RowQuads& table = job.table->row_quads;
  if (table.lanes_per_output == 1 && table.one_window && table.rounds <= std::ssize(kShort)) {
    kShort[table.rounds - 1](job);
  } else {
    kLong[std::countr_zero(static_cast<unsigned>(table.lanes_per_output))](job);
  }
}

/// Interleaves `width` components of four rows into quads, in the order that `pack` undoes.
HWY_INLINE void interleave(std::array<const std::uint8_t*, kQuad> rows, std::ptrdiff_t width, std::uint8_t* to) {
  const hn::Full512<std::uint16_t> d;
  for (std::ptrdiff_t x = 0; x < width; x += kWindow) {
    const std::array in{hn::LoadU(kU8, rows[0] + x), hn::LoadU(kU8, rows[1] + x), hn::LoadU(kU8, rows[2] + x),
                        hn::LoadU(kU8, rows[3] + x)};
    const auto store = [&](Bytes upper_rows, Bytes lower_rows) HWY_ATTR {
      const auto a = hn::BitCast(d, upper_rows);
      const auto b = hn::BitCast(d, lower_rows);
      hn::Store(hn::BitCast(kU8, hn::InterleaveLower(d, a, b)), kU8, to);
      hn::Store(hn::BitCast(kU8, hn::InterleaveUpper(d, a, b)), kU8, to + kWindow);
      to += std::ptrdiff_t{2} * kWindow;
    };
    store(hn::InterleaveLower(kU8, in[0], in[1]), hn::InterleaveLower(kU8, in[2], in[3]));
    store(hn::InterleaveUpper(kU8, in[0], in[1]), hn::InterleaveUpper(kU8, in[2], in[3]));
  }
}

/// One output row of a chunk. `kQuads` is `quads` for a short filter, and else 0.
template <int kQuads>
void resample_columns(const std::uint8_t* in, const std::int32_t* words, int quads, std::ptrdiff_t width,
                      std::uint8_t* out) {
  const auto limb = [&](std::ptrdiff_t index) HWY_ATTR { return hn::BitCast(kU8, hn::Set(kI32, words[index])); };
  const auto quad = [&](std::ptrdiff_t i, std::ptrdiff_t q)
                        HWY_ATTR { return hn::Load(kU8, in + q * kChunkQuadBytes + i * kWindow); };
  [[maybe_unused]] ShortFilter<std::max(kQuads, 1)> filter;
  HWY_UNROLL(12)
  for (int i = 0; i < kQuads * kLimbs; ++i) filter.limbs[i] = limb(i);
  for (std::ptrdiff_t x = 0; x < width; x += kWindow, in += std::ptrdiff_t{kQuad} * kWindow) {
    if constexpr (kQuads == 0) {
      hn::Store(pack_whole(long_filter(quads, quad, limb)), kU8, out + x);
    } else {
      hn::Store(pack(filter(quad)), kU8, out + x);
    }
  }
}

inline void vertical(const PassJob& job) {
  static constexpr std::array kByQuads{resample_columns<0>, resample_columns<1>, resample_columns<2>,
                                       resample_columns<3>, resample_columns<4>};
  const Weights& weights = *job.table->weights;
  const ColumnQuads& table = job.table->column_quads;
  const int top = weights.begin[job.first];
  const int bottom = weights.end[job.first + job.rows - 1];
  for (int x = 0; x < job.width; x += kChunk) {
    const int width = std::min(kChunk, job.width - x);
    // Rows beyond the strip's have no weight, so any row can stand in.
    const auto input = [&](int y) { return job.in[std::clamp(y, top, bottom - 1) - top] + x; };
    const auto slot = [&](int y) { return job.scratch + (y / kQuad - top / kQuad) * kChunkQuadBytes; };
    int next = top - top % kQuad;
    for (int row = 0; row < job.rows; ++row) {
      const int y = job.first + row;
      for (; next < weights.end[y]; next += kQuad) {
        interleave({input(next), input(next + 1), input(next + 2), input(next + 3)}, width, slot(next));
      }
      const int quads = next / kQuad - weights.begin[y] / kQuad;
      kByQuads[quads < std::ssize(kByQuads) ? quads : 0](slot(weights.begin[y]),
                                                         &table.words[static_cast<std::size_t>(y) * table.stride],
                                                         quads, width, job.out[row] + x);
    }
  }
}

}  // namespace tilefeed::detail::cpu::HWY_NAMESPACE::quads
#endif
HWY_AFTER_NAMESPACE();

#endif
