// The passes for SIMD targets without AVX-512's byte permutes. pass_table.hpp explains lines and pairs.
//
// Both passes share one loop, whose weights are the same in every lane. A horizontal pass gets there by transposing:
//   vertical    a row's components ---------------> pairs -> filter --------------> a row's components
//   horizontal  16 columns of a strip -> transpose -> pairs -> filter -> transpose -> 16 columns of a strip
// The result is exact: the two limbs recombine to Pillow's 22-bit weight, and every full sum fits in 32 bits. The high
// limbs add only to its upper 16, so their sum needs 16 bits, and an instruction weighs twice as many components.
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

#include "cpu/array-inl.hpp"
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

/// Of each eight pairs of bytes, the even (`kFirst` is 0) or the odd ones (1), widened to 16 bits.
template <int kFirst>
HWY_INLINE I16 widen_every_other(Line pairs) {
  constexpr std::uint8_t kZero = 0x80;  // An index with its top bit set gives a zero byte.
  alignas(16) static constexpr auto kIndices = [] {
    std::array<std::uint8_t, 16> indices{};
    for (int i = 0; i < 16; ++i) indices[i] = i % 2 == 1 ? kZero : i / 4 * 4 + 2 * kFirst + i / 2 % 2;
    return indices;
  }();
  return hn::BitCast(kI16, hn::TableLookupBytesOr0(pairs, hn::LoadDup128(kU8, kIndices.data())));
}

/// For each two neighbouring bytes, the sum of the unsigned `components` times the signed `limbs`.
HWY_INLINE I16 weigh_bytes(Line components, I16 limbs) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return I16{_mm512_maddubs_epi16(components.raw, limbs.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  return I16{_mm256_maddubs_epi16(components.raw, limbs.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_SSE4
  return I16{_mm_maddubs_epi16(components.raw, limbs.raw)};
#else
  const auto both = hn::BitCast(hn::ScalableTag<std::uint16_t>(), components);
  const I16 first = hn::And(hn::BitCast(kI16, both), hn::Set(kI16, 0xFF));
  const I16 second = hn::BitCast(kI16, hn::ShiftRight<8>(both));
  return hn::Add(hn::Mul(first, hn::ShiftRight<8>(hn::ShiftLeft<8>(limbs))), hn::Mul(second, hn::ShiftRight<8>(limbs)));
#endif
}

/// Sums of 16-bit pairs, in 32 bits. x86 leaves `spare` unused. With `kVnni`, one instruction multiplies and adds.
template <bool kVnni>
struct WideSums {
  I32 sums, spare;

  HWY_INLINE void add(I16 pairs, I16 limbs) {
    if constexpr (kVnni) {
      // Highway 1.0.3 has no target with this instruction for 256 bits. The prefix picks AVX-VNNI's encoding of it.
      if constexpr (HWY_TARGET == HWY_AVX2) {
        asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums.raw) : "x"(limbs.raw), "x"(pairs.raw));
      } else {
        asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(limbs.raw), "v"(pairs.raw));
      }
    } else {
      sums = hn::ReorderWidenMulAccumulate(kI32, pairs, limbs, sums, spare);
    }
  }

  [[nodiscard]] HWY_INLINE I32 total() const { return hn::RearrangeToOddPlusEven(sums, spare); }
};

/// The weighted sums of half a line.
template <bool kVnni>
struct Sums {
  I16 high;
  WideSums<kVnni> even, odd;

  HWY_INLINE Sums(Line pairs, I16 low_limbs, I16 high_limbs)
      : high(weigh_bytes(pairs, high_limbs)),
        even(start(widen_every_other<0>(pairs), low_limbs)),
        odd(start(widen_every_other<1>(pairs), low_limbs)) {}

  HWY_INLINE void add(Line pairs, I16 low_limbs, I16 high_limbs) {
    high = hn::Add(high, weigh_bytes(pairs, high_limbs));
    even.add(widen_every_other<0>(pairs), low_limbs);
    odd.add(widen_every_other<1>(pairs), low_limbs);
#if HWY_ARCH_X86
    // Keeps the additions here. Otherwise GCC leaves them all for the end, and runs out of registers.
    asm volatile("" : "+v"(high.raw), "+v"(even.sums.raw), "+v"(odd.sums.raw));
#endif
  }

  /// `(sum + 2^21) >> 22`. The lower 16 bits of a sum cannot change that, so only its upper 16 are put together.
  [[nodiscard]] HWY_INLINE I16 rounded() const {
    const I16 from_even = hn::BitCast(kI16, hn::ShiftRight<16>(even.total()));
    const I16 from_odd = hn::BitCast(kI16, odd.total());
#if HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
    // 0xAA takes the odd 16-bit lanes from `from_odd`. Highway's OddEven would take 3 instructions.
    const I16 carried{_mm256_blend_epi16(from_even.raw, from_odd.raw, 0xAA)};
#else
    const I16 carried = hn::OddEven(from_odd, from_even);
#endif
    // This computes `(a * b + 2^14) >> 15`, so a power of two makes it a right shift that rounds.
    return hn::MulFixedPoint15(hn::Add(high, carried), hn::Set(kI16, 1 << (15 - (kWeightBits - 16))));
  }

 private:
  static HWY_INLINE WideSums<kVnni> start(I16 pairs, I16 limbs) {
    WideSums<false> first{hn::Zero(kI32), hn::Zero(kI32)};
    first.add(pairs, limbs);
    return {first.sums, first.spare};
  }
};

template <class Limbs>
HWY_INLINE I16 broadcast(const Limbs& limbs) {
  return hn::BitCast(kI16, hn::Set(kI32, std::bit_cast<std::int32_t>(limbs)));
}

/// One output line. `kPairs` is `count` where that is worth unrolling, and else 0.
template <int kPairs, bool kVnni>
HWY_INLINE Line filter(const TapPair* pairs, int count, const std::uint8_t* ring) {
  const std::uint8_t* slot = ring + pairs[0].ring_offset_bytes;
  I16 low = broadcast(pairs[0].low);
  I16 high = broadcast(pairs[0].high);
  Sums<kVnni> lower(hn::Load(kU8, slot), low, high);
  Sums<kVnni> upper(hn::Load(kU8, slot + kLanes), low, high);
  for (int i = 1; i < (kPairs != 0 ? kPairs : count); ++i) {
    slot = ring + pairs[i].ring_offset_bytes;
    low = broadcast(pairs[i].low);
    high = broadcast(pairs[i].high);
    lower.add(hn::Load(kU8, slot), low, high);
    upper.add(hn::Load(kU8, slot + kLanes), low, high);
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
