// The passes for SIMD targets without 8-bit dot products. pass_table.hpp explains lines and pairs.
//
// Both passes share one loop, whose weights are the same in every lane. A horizontal pass gets there by transposing:
//   vertical    a row's components ---------------> pairs -> filter --------------> a row's components
//   horizontal  16 columns of a strip -> transpose -> pairs -> filter -> transpose -> 16 columns of a strip
// The result is exact: the two limbs recombine to Pillow's 22-bit weight modulo 2^32, and every full sum fits in 32
// bits.
#if defined(TILEFEED_CPU_PAIRS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TILEFEED_CPU_PAIRS_INL
#undef TILEFEED_CPU_PAIRS_INL
#else
#define TILEFEED_CPU_PAIRS_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <bit>

#include "cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilefeed::detail::cpu::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128 && !(HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL)

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<std::uint8_t> kU8;
constexpr hn::ScalableTag<std::int16_t> kI16;
constexpr hn::ScalableTag<std::int32_t> kI32;
using Line = hn::Vec<hn::ScalableTag<std::uint8_t>>;
using I16 = hn::Vec<hn::ScalableTag<std::int16_t>>;
using I32 = hn::Vec<hn::ScalableTag<std::int32_t>>;

/// An uninitialised array. GCC for Arm cannot inline `std::array`'s default constructor here, and `{}` costs a memset.
template <class T, std::size_t kCount>
struct Array {
  T items[kCount];

  HWY_INLINE Array() {}
  HWY_INLINE T& operator[](std::size_t i) { return items[i]; }
  HWY_INLINE const T& operator[](std::size_t i) const { return items[i]; }
};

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
  const hn::Half<hn::ScalableTag<std::uint8_t>> half;
  return hn::Combine(kU8, hn::DemoteTo(half, b), hn::DemoteTo(half, a));
#endif
}

/// Stores the pairs of two lines as four vectors. Of each 16 components they hold 0, 2, 4, 6; then 1, 3, 5, 7; then the
/// same of the upper eight. `filter` undoes that order for free.
HWY_INLINE void store_pairs(Line previous, Line line, std::uint8_t* slot) {
  constexpr std::uint8_t kZero = 0x80;  // An index with its top bit set gives a zero byte.
  alignas(16) static constexpr std::array<std::uint8_t, 16> kEven{0, kZero, 1, kZero, 4,  kZero, 5,  kZero,
                                                                  8, kZero, 9, kZero, 12, kZero, 13, kZero};
  alignas(16) static constexpr std::array<std::uint8_t, 16> kOdd{2,  kZero, 3,  kZero, 6,  kZero, 7,  kZero,
                                                                 10, kZero, 11, kZero, 14, kZero, 15, kZero};
  const Line even = hn::LoadDup128(kU8, kEven.data());
  const Line odd = hn::LoadDup128(kU8, kOdd.data());
  const Line lower = hn::InterleaveLower(kU8, previous, line);
  const Line upper = hn::InterleaveUpper(kU8, previous, line);
  hn::Store(hn::TableLookupBytesOr0(lower, even), kU8, slot);
  hn::Store(hn::TableLookupBytesOr0(lower, odd), kU8, slot + kLanes);
  hn::Store(hn::TableLookupBytesOr0(upper, even), kU8, slot + 2 * kLanes);
  hn::Store(hn::TableLookupBytesOr0(upper, odd), kU8, slot + 3 * kLanes);
}

/// Forces a vector into a register. Without this, GCC loads the components once for each limb, and keeps two copies of
/// each sum.
template <class Vector>
HWY_INLINE Vector in_register(Vector vector) {
#if HWY_ARCH_X86
  auto raw = vector.raw;
  asm("" : "+v"(raw));
  return Vector{raw};
#else
  return vector;
#endif
}

/// The weighted sums of a quarter of a line. x86 leaves the second vector of each limb unused.
struct Sums {
  I32 low0, low1, high0, high1;

  HWY_INLINE void add(const std::uint8_t* pairs, I16 low, I16 high) {
    const I16 components = in_register(hn::BitCast(kI16, hn::Load(kU8, pairs)));
    low0 = in_register(hn::ReorderWidenMulAccumulate(kI32, components, low, low0, low1));
    high0 = in_register(hn::ReorderWidenMulAccumulate(kI32, components, high, high0, high1));
  }

  [[nodiscard]] HWY_INLINE I32 total() const {
    return hn::Add(hn::ShiftLeft<kLowLimbBits>(hn::RearrangeToOddPlusEven(high0, high1)),
                   hn::RearrangeToOddPlusEven(low0, low1));
  }
};

/// Computes `(sum + 2^21) >> 22` for both vectors, and interleaves the results. The lower 16 bits of a sum cannot
/// change the result, so only the upper 16 are used.
HWY_INLINE I16 round_sums(I32 even, I32 odd) {
#if HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  // 0xAA takes the odd 16-bit lanes from `odd`. Highway's OddEven would take 3 instructions.
  const I16 upper{_mm256_blend_epi16(hn::ShiftRight<16>(even).raw, odd.raw, 0xAA)};
#else
  const I16 upper = hn::OddEven(hn::BitCast(kI16, odd), hn::BitCast(kI16, hn::ShiftRight<16>(even)));
#endif
  // This computes `(a * b + 2^14) >> 15`, so a power of two makes it a right shift that rounds.
  return hn::MulFixedPoint15(upper, hn::Set(kI16, 1 << (15 - (kWeightBits - 16))));
}

HWY_INLINE I16 broadcast(const std::array<std::int16_t, 2>& limbs) {
  return hn::BitCast(kI16, hn::Set(kI32, std::bit_cast<std::int32_t>(limbs)));
}

HWY_INLINE void add_pair(const TapPair& pair, const std::uint8_t* ring, std::array<Sums, 4>& sums) {
  const std::uint8_t* slot = ring + pair.ring_offset_bytes;
  const I16 low = broadcast(pair.low);
  const I16 high = broadcast(pair.high);
  sums[0].add(slot, low, high);
  sums[1].add(slot + kLanes, low, high);
  sums[2].add(slot + 2 * kLanes, low, high);
  sums[3].add(slot + 3 * kLanes, low, high);
}

/// One output line. `kPairs` is `count` where that is worth unrolling, and else 0.
template <int kPairs>
HWY_INLINE Line filter(const TapPair* pairs, int count, const std::uint8_t* ring) {
  const I32 zero = hn::Zero(kI32);
  const Sums none{zero, zero, zero, zero};
  std::array sums{none, none, none, none};
  add_pair(pairs[0], ring, sums);
  for (int i = 1; i < (kPairs != 0 ? kPairs : count); ++i) add_pair(pairs[i], ring, sums);
  return pack_clamped(round_sums(sums[0].total(), sums[1].total()), round_sums(sums[2].total(), sums[3].total()));
}

/// One round of a transposition: interleaves the first half of the vectors with the second.
template <std::size_t kCount>
HWY_INLINE Array<Line, kCount> shuffle(const Array<Line, kCount>& in) {
  Array<Line, kCount> out;
  for (std::size_t i = 0; i < kCount / 2; ++i) {
    out[2 * i] = hn::InterleaveLower(kU8, in[i], in[i + kCount / 2]);
    out[2 * i + 1] = hn::InterleaveUpper(kU8, in[i], in[i + kCount / 2]);
  }
  return out;
}

/// Transposes the 16 x 16 bytes that each 128-bit part of the vectors holds.
HWY_INLINE Block transpose(const Block& block) { return shuffle(shuffle(shuffle(shuffle(block)))); }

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

/// Fills the slots of the 16 columns at `x`. `previous` is the column before them, and becomes their last.
template <int kLinesPerSlot>
HWY_NOINLINE void load_columns(const std::uint8_t* const* rows, std::ptrdiff_t x, Line& previous,
                               std::uint8_t* HWY_RESTRICT slots) {
  Block block;
  for (int i = 0; i < kGroup; ++i) block[i] = load_rows(kU8, rows + i, x);
  block = transpose(block);
  for (int i = kLinesPerSlot - 1; i < kGroup; i += kLinesPerSlot, slots += kSlotBytes) {
    store_pairs(i == 0 ? previous : block[i - 1], block[i], slots);
  }
  previous = block[kGroup - 1];
}

HWY_NOINLINE inline void store_columns(const Block& columns, std::uint8_t* const* HWY_RESTRICT rows, std::ptrdiff_t x) {
  const Block block = transpose(columns);
  for (int i = 0; i < kGroup; ++i) store_rows(block[i], kU8, rows + i, x);
}

template <int kPairs>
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
  Line previous = hn::Zero(kU8);
  Prefetcher ahead(job.upcoming, job.width);
  Block columns;
  for (Line& column : columns.items) column = previous;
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
    for (int i = 0; i < outputs; ++i, pairs += count) {
      ahead.advance();
      columns[i] = filter<kPairs>(pairs, count, ring);
    }
    store_columns(columns, out.data(), x);
  }
}

template <int kPairs>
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
        store_pairs(previous, line, slot);
        previous = line;
        slot = slot + kSlotBytes == ring_end ? ring : slot + kSlotBytes;
      }
      for (; row < group_end; ++row, pairs += count) hn::Store(filter<kPairs>(pairs, count, ring), kU8, out[row] + x);
    }
  }
}

// Enlargements are unrolled: bicubic has 2 pairs, Lanczos 3.
inline void horizontal(const PassJob& job) {
  const int pairs = job.table->pairs_per_output;
  (pairs == 2 ? resample_horizontally<2> : pairs == 3 ? resample_horizontally<3> : resample_horizontally<0>)(job);
}

inline void vertical(const PassJob& job) {
  const int pairs = job.table->pairs_per_output;
  (pairs == 2 ? resample_vertically<2> : pairs == 3 ? resample_vertically<3> : resample_vertically<0>)(job);
}

#endif
}  // namespace tilefeed::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
