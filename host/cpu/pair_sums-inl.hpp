// The arithmetic of pairs-inl.hpp: pairs of components times the two limbs of their weights.
//
// The result is exact: the two limbs recombine to Pillow's 22-bit weight, and every full sum fits in 32 bits. The high
// limbs add only to its upper 16, so their sum needs 16 bits, and an instruction weighs twice as many components.
#if defined(TILEFEED_CPU_PAIR_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TILEFEED_CPU_PAIR_SUMS_INL
#undef TILEFEED_CPU_PAIR_SUMS_INL
#else
#define TILEFEED_CPU_PAIR_SUMS_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstddef>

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

#if HWY_ARCH_ARM_A64

struct Limbs {
  int16x4_t low;   ///< In the lanes 0 and 1.
  int16x8_t high;  ///< In the lanes 4 and 5.

  /// One load takes both, since `high` follows `low` in a TapPair.
  explicit HWY_INLINE Limbs(const TapPair& pair)
      : low(vreinterpret_s16_u8(vld1_u8(reinterpret_cast<const std::uint8_t*>(&pair) + offsetof(TapPair, low)))),
        high(vmovl_s8(vreinterpret_s8_s16(low))) {}
};

/// The weighted sums of half a line. NEON multiplies, widens and adds in one instruction, with a limb from any lane.
template <bool kVnni>
struct Sums {
  int16x8_t high = vdupq_n_s16(0);
  int32x4_t left = vdupq_n_s32(0);
  int32x4_t right = vdupq_n_s32(0);

  HWY_INLINE Sums(Line pairs, Limbs limbs) { add(pairs, limbs); }

  HWY_INLINE void add(Line pairs, Limbs limbs) {
    const uint8x16_t zero = vdupq_n_u8(0);
    add_tap<0>(vreinterpretq_s16_u8(vtrn1q_u8(pairs.raw, zero)), limbs);
    add_tap<1>(vreinterpretq_s16_u8(vtrn2q_u8(pairs.raw, zero)), limbs);
  }

  /// `(sum + 2^21) >> 22`. The lower 16 bits of a sum cannot change that, so only its upper 16 are put together.
  [[nodiscard]] HWY_INLINE I16 rounded() const {
    const int16x8_t carried = vuzp2q_s16(vreinterpretq_s16_s32(left), vreinterpretq_s16_s32(right));
    return I16{vrshrq_n_s16(vaddq_s16(high, carried), kWeightBits - 16)};
  }

 private:
  template <int kTap>
  HWY_INLINE void add_tap(int16x8_t components, Limbs limbs) {
    high = vmlaq_laneq_s16(high, components, limbs.high, 4 + kTap);
    left = vmlal_lane_s16(left, vget_low_s16(components), limbs.low, kTap);
    right = vmlal_high_lane_s16(right, components, limbs.low, kTap);
  }
};

#else

/// Each pair of lanes holds the limbs of both taps.
struct Limbs {
  I16 low, high;

  explicit HWY_INLINE Limbs(const TapPair& pair)
      : low(hn::BitCast(kI16, hn::Set(kI32, std::bit_cast<std::int32_t>(pair.low)))),
        high(hn::BitCast(kI16, hn::Set(kI32, std::bit_cast<std::int32_t>(pair.high)))) {}
};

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

  HWY_INLINE Sums(Line pairs, Limbs limbs)
      : high(weigh_bytes(pairs, limbs.high)),
        even(start(widen_every_other<0>(pairs), limbs.low)),
        odd(start(widen_every_other<1>(pairs), limbs.low)) {}

  HWY_INLINE void add(Line pairs, Limbs limbs) {
    high = hn::Add(high, weigh_bytes(pairs, limbs.high));
    even.add(widen_every_other<0>(pairs), limbs.low);
    odd.add(widen_every_other<1>(pairs), limbs.low);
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

#endif
#endif
}  // namespace tilefeed::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
