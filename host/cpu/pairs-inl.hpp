// The passes for SIMD targets without AVX-512's byte permutes. pass_table.hpp explains lines and pairs.
//
// Both passes share one loop, whose weights are the same in every lane. A horizontal pass gets there by transposing:
//   vertical    a row's components ---------------> pairs -> filter --------------> a row's components
//   horizontal  16 columns of a strip -> transpose -> pairs -> filter -> transpose -> 16 columns of a strip
#if defined(TILEFEED_CPU_PAIRS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TILEFEED_CPU_PAIRS_INL
#undef TILEFEED_CPU_PAIRS_INL
#else
#define TILEFEED_CPU_PAIRS_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>

#include "cpu/array-inl.hpp"
#include "cpu/kernels.hpp"
#include "cpu/pair_sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilefeed::detail::cpu::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128 && !(HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL)

using Block = Array<Line, kGroup>;

constexpr std::ptrdiff_t kLanes = HWY_LANES(std::uint8_t);
constexpr std::ptrdiff_t kSlotBytes = kLanes * kPairBytes;

/// Clamps to [0, 255]. Each 16 bytes of the result are 8 of `a`, then 8 of `b`. Highway 1.0.3 has no such operation.
HWY_INLINE Line pack_clamped(I16 a, I16 b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Line{_mm512_packus_epi16(a.raw, b.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  return Line{_mm256_packus_epi16(a.raw, b.raw)};
#else
  const hn::Half<hn::ScalableTag<std::uint8_t> > half;
  return hn::Combine(kU8, hn::DemoteTo(half, b), hn::DemoteTo(half, a));
#endif
}

/// One output line. `kPairs` is `count` where that is worth unrolling, and else 0.
template <int kPairs, bool kVnni>
HWY_INLINE Line filter(const TapPair* pairs, int count, const std::uint8_t* ring) {
  const std::uint8_t* slot = ring + pairs[0].ring_offset_bytes;
  Limbs limbs(pairs[0]);
  Sums<kVnni> lower(hn::Load(kU8, slot), limbs);
  Sums<kVnni> upper(hn::Load(kU8, slot + kLanes), limbs);
  for (int i = 1; i < (kPairs != 0 ? kPairs : count); ++i) {
    slot = ring + pairs[i].ring_offset_bytes;
    limbs = Limbs(pairs[i]);
    lower.add(hn::Load(kU8, slot), limbs);
    upper.add(hn::Load(kU8, slot + kLanes), limbs);
  }
  return pack_clamped(lower.rounded(), upper.rounded());
}

/// Transposes the square of `Element`s that each 128-bit part of the vectors holds.
template <class Element, std::size_t kCount>
HWY_INLINE Array<Line, kCount> transpose(Array<Line, kCount> lines) {
  const hn::ScalableTag<Element> d;
  HWY_UNROLL(4)
  for (std::size_t round = 1; round < kCount; round *= 2) {
    const Array<Line, kCount> before = lines;
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < kCount / 2; ++i) {
      const auto first = hn::BitCast(d, before[i]);
      const auto second = hn::BitCast(d, before[i + kCount / 2]);
      lines[2 * i] = hn::BitCast(kU8, hn::InterleaveLower(d, first, second));
      lines[2 * i + 1] = hn::BitCast(kU8, hn::InterleaveUpper(d, first, second));
    }
  }
  return lines;
}

/// 16 bytes at `x` from each of the rows 0, 16, 32... that fit in a vector.
template <class D>
HWY_INLINE hn::Vec<D> load_rows(D d, const std::uint8_t* const* rows, std::ptrdiff_t x) {
  if constexpr (hn::MaxLanes(D()) == kGroup) {
    return hn::LoadU(d, rows[0] + x);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_rows(half, rows + hn::MaxLanes(half), x), load_rows(half, rows, x));
  }
}

template <class D>
HWY_INLINE void store_rows(hn::Vec<D> bytes, D d, std::uint8_t* const* rows, std::ptrdiff_t x) {
  if constexpr (hn::MaxLanes(D()) == kGroup) {
    hn::Store(bytes, d, rows[0] + x);
  } else {
    const hn::Half<D> half;
    store_rows(hn::LowerHalf(half, bytes), half, rows, x);
    store_rows(hn::UpperHalf(half, bytes), half, rows + hn::MaxLanes(half), x);
  }
}

/// Fills half of each slot of the 16 columns at `x`. Two neighbouring bytes of a row are a pair already, so they are
/// transposed as one element. `previous` is the pair before the columns, and becomes their last.
template <int kLinesPerSlot>
HWY_INLINE void load_columns(const std::uint8_t* const* rows, std::ptrdiff_t x, Line& previous,
                             std::uint8_t* HWY_RESTRICT slots) {
  Array<Line, kGroup / 2> pairs;
  for (int i = 0; i < kGroup / 2; ++i) pairs[i] = load_rows(kU8, rows + i, x);
  pairs = transpose<std::uint16_t>(pairs);
  for (int i = 0; i < kGroup / 2; ++i, slots += kSlotBytes) {
    if constexpr (kLinesPerSlot == 1) {
      // The pair that straddles two of those. Its later column comes first, and the table swaps its weights.
      hn::Store(hn::OddEven(i == 0 ? previous : pairs[i - 1], pairs[i]), kU8, slots);
      slots += kSlotBytes;
    }
    hn::Store(pairs[i], kU8, slots);
  }
  previous = pairs[kGroup / 2 - 1];
}

template <int kLinesPerSlot>
HWY_NOINLINE void load_columns(const std::uint8_t* const* rows, std::ptrdiff_t x, Array<Line, 2>& previous,
                               std::uint8_t* HWY_RESTRICT slots) {
  load_columns<kLinesPerSlot>(rows, x, previous[0], slots);
  load_columns<kLinesPerSlot>(rows + kGroup / 2, x, previous[1], slots + kLanes);
}

HWY_NOINLINE inline void store_columns(const Block& columns, std::uint8_t* const* HWY_RESTRICT rows, std::ptrdiff_t x) {
  const Block block = transpose<std::uint8_t>(columns);
  for (int i = 0; i < kGroup; ++i) store_rows(block[i], kU8, rows + i, x);
}

template <int kPairs, bool kVnni>
void resample_horizontally(const PassJob& job) {
  // Lanes beyond a short strip repeat its last row.
  std::array<const std::uint8_t*, kLanes> in{};
  std::array<std::uint8_t*, kLanes> out{};
  for (int lane = 0; lane < kLanes; ++lane) {
    in[lane] = job.in[std::min(lane, job.rows - 1)];
    out[lane] = job.out[std::min(lane, job.rows - 1)];
  }
  const PassTable& table = *job.table;
  const int count = table.pairs_per_output;
  const TapPair* pairs = table.pairs.data();
  std::uint8_t* const ring = job.scratch;
  int loaded = table.weights->begin[0];
  int slot = 0;
  Array<Line, 2> previous;
  previous[0] = previous[1] = hn::Zero(kU8);
  Prefetcher ahead(job.upcoming, ceil_div(job.width, kGroup));
  Block columns;
  for (Line& column : columns.items) column = hn::Zero(kU8);
  for (int x = 0; x < job.width; x += kGroup) {
    const int outputs = std::min(kGroup, job.width - x);
    for (const int end = table.weights->end[x + outputs - 1]; loaded < end; loaded += kGroup) {
      if (table.lines_per_slot == 1) {
        load_columns<1>(in.data(), loaded, previous, ring + slot * kSlotBytes);
      } else {
        load_columns<2>(in.data(), loaded, previous, ring + slot / 2 * kSlotBytes);
      }
      slot = slot + kGroup == table.ring_lines ? 0 : slot + kGroup;
    }
    ahead.advance();
    for (int i = 0; i < outputs; ++i, pairs += count) columns[i] = filter<kPairs, kVnni>(pairs, count, ring);
    store_columns(columns, out.data(), x);
  }
}

template <int kPairs, bool kVnni>
void resample_vertically(const PassJob& job) {
  const PassTable& table = *job.table;
  const int count = table.pairs_per_output;
  const int top = table.weights->begin[job.first];
  const int* const ends = &table.weights->end[job.first];
  std::uint8_t* const* const out = job.out;
  std::uint8_t* const ring = job.scratch;
  std::uint8_t* const ring_end = ring + table.ring_lines * kSlotBytes;
  std::uint8_t* const first_slot = ring + (top - table.weights->begin[0]) % table.ring_lines * kSlotBytes;
  for (std::ptrdiff_t x = 0; x < job.width; x += kLanes) {
    const TapPair* pairs = &table.pairs[static_cast<std::size_t>(job.first) * count];
    const std::uint8_t* const* in = job.in;
    std::uint8_t* slot = first_slot;
    Line previous = hn::Zero(kU8);
    for (int row = 0; row < job.rows;) {
      const int group_end = std::min(row + kGroup, job.rows);
      for (const std::uint8_t* const* end = job.in + (ends[group_end - 1] - top); in < end; ++in) {
        const Line line = hn::LoadU(kU8, *in + x);
        hwy::Prefetch(*in + x + kLineBytes);  // Too many rows are read at once for the hardware to follow them.
        hn::Store(hn::InterleaveLower(kU8, previous, line), kU8, slot);
        hn::Store(hn::InterleaveUpper(kU8, previous, line), kU8, slot + kLanes);
        previous = line;
        slot = slot + kSlotBytes == ring_end ? ring : slot + kSlotBytes;
      }
      for (; row < group_end; ++row, pairs += count)
        hn::Store(filter<kPairs, kVnni>(pairs, count, ring), kU8, out[row] + x);
    }
  }
}

// Enlargements are unrolled: bicubic has 2 pairs, Lanczos 3.
template <bool kVnni>
void horizontal(const PassJob& job) {
  const int pairs = job.table->pairs_per_output;
  if (pairs == 2) return resample_horizontally<2, kVnni>(job);
  (pairs == 3 ? resample_horizontally<3, kVnni> : resample_horizontally<0, kVnni>)(job);
}

template <bool kVnni>
void vertical(const PassJob& job) {
  const int pairs = job.table->pairs_per_output;
  if (pairs == 2) return resample_vertically<2, kVnni>(job);
  (pairs == 3 ? resample_vertically<3, kVnni> : resample_vertically<0, kVnni>)(job);
}

#endif
}  // namespace tilefeed::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
