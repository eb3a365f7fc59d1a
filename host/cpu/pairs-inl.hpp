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

/// Stores the pairs of two lines twice. Two vectors hold them as bytes: of each 16 components the lower eight, and the
/// upper eight. Four more hold them in 16 bits: of each eight the even components, and the odd ones.
HWY_INLINE void store_pairs(Line previous, Line line, std::uint8_t* slot) {
  constexpr std::uint8_t kZero = 0x80;  // An index with its top bit set gives a zero byte.
  alignas(16) static constexpr std::array<std::uint8_t, 16> kEven{0, kZero, 1, kZero, 4,  kZero, 5,  kZero,
                                                                  8, kZero, 9, kZero, 12, kZero, 13, kZero};
  alignas(16) static constexpr std::array<std::uint8_t, 16> kOdd{2,  kZero, 3,  kZero, 6,  kZero, 7,  kZero,
                                                                 10, kZero, 11, kZero, 14, kZero, 15, kZero};
  const auto store = [](Line bytes, std::uint8_t* half_slot) HWY_ATTR {
    hn::Store(bytes, kU8, half_slot);
    hn::Store(hn::TableLookupBytesOr0(bytes, hn::LoadDup128(kU8, kEven.data())), kU8, half_slot + kLanes);
    hn::Store(hn::TableLookupBytesOr0(bytes, hn::LoadDup128(kU8, kOdd.data())), kU8, half_slot + 2 * kLanes);
  };
  store(hn::InterleaveLower(kU8, previous, line), slot);
  store(hn::InterleaveUpper(kU8, previous, line), slot + kSlotBytes / 2);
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

  HWY_INLINE void add(const std::uint8_t* pairs, I16 limbs) {
    if constexpr (kVnni) {
      // Highway 1.0.3 has no target with this instruction for 256 bits. The prefix picks AVX-VNNI's encoding of it.
      const auto& components = *reinterpret_cast<const decltype(limbs.raw)*>(pairs);
      if constexpr (HWY_TARGET == HWY_AVX2) {
        asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums.raw) : "x"(limbs.raw), "m"(components));
      } else {
        asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(limbs.raw), "m"(components));
      }
    } else {
      sums = hn::ReorderWidenMulAccumulate(kI32, hn::BitCast(kI16, hn::Load(kU8, pairs)), limbs, sums, spare);
    }
  }

  [[nodiscard]] HWY_INLINE I32 total() const { return hn::RearrangeToOddPlusEven(sums, spare); }
};

/// The weighted sums of half a line.
template <bool kVnni>
struct Sums {
  I16 high;
  WideSums<kVnni> even, odd;

  HWY_INLINE Sums(const std::uint8_t* half_slot, I16 low_limbs, I16 high_limbs)
      : high(weigh_bytes(hn::Load(kU8, half_slot), high_limbs)),
        even(start(half_slot + kLanes, low_limbs)),
        odd(start(half_slot + 2 * kLanes, low_limbs)) {}

  HWY_INLINE void add(const std::uint8_t* half_slot, I16 low_limbs, I16 high_limbs) {
    high = hn::Add(high, weigh_bytes(hn::Load(kU8, half_slot), high_limbs));
    even.add(half_slot + kLanes, low_limbs);
    odd.add(half_slot + 2 * kLanes, low_limbs);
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
  static HWY_INLINE WideSums<kVnni> start(const std::uint8_t* pairs, I16 limbs) {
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
  Sums<kVnni> lower(slot, low, high);
  Sums<kVnni> upper(slot + kSlotBytes / 2, low, high);
  for (int i = 1; i < (kPairs != 0 ? kPairs : count); ++i) {
    slot = ring + pairs[i].ring_offset_bytes;
    low = broadcast(pairs[i].low);
    high = broadcast(pairs[i].high);
    lower.add(slot, low, high);
    upper.add(slot + kSlotBytes / 2, low, high);
  }
  return pack_clamped(lower.rounded(), upper.rounded());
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
      columns[i] = filter<kPairs, kVnni>(pairs, count, ring);
    }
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
        store_pairs(previous, line, slot);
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
