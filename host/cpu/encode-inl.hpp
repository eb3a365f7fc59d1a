// From runs of bytes to output elements, a cache line at a time; kernels.cpp compiles this once for each target.
// A formula need not be exact for every normalisation: writer.cpp tries it on all 256 bytes before using it.
#if defined(TILEFEED_CPU_ENCODE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TILEFEED_CPU_ENCODE_INL
#undef TILEFEED_CPU_ENCODE_INL
#else
#define TILEFEED_CPU_ENCODE_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilefeed::detail::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <DType kDType>
HWY_INLINE void look_up_line(const std::uint32_t* table, const std::uint8_t* components, std::byte* to) {
  constexpr std::size_t kElement = element_bytes(kDType);
  for (std::size_t i = 0; i < kLineBytes / kElement; ++i) {
    std::memcpy(to + i * kElement, &table[components[i]], kElement);  // The low bytes come first.
  }
}

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

template <DType kDType, Formula>
HWY_INLINE void encode_line(const Coefficients& with, const std::uint8_t* components, std::byte* to,
                            bool /*streaming*/) {
  if constexpr (kDType == DType::u8) {
    std::memcpy(to, components, kLineBytes);
  } else {
    look_up_line<kDType>(with.table, components, to);
  }
}

#else

template <Formula kFormula>
HWY_INLINE auto normalize(const Coefficients& with, const std::uint8_t* components) {
  const hn::ScalableTag<float> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  const auto x = hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<decltype(d)>(), hn::LoadU(bytes, components)));
  if constexpr (kFormula == Formula::affine) {
    return hn::MulAdd(x, hn::Set(d, with.scale), hn::Set(d, with.shift));
  } else {
    const auto rescaled = hn::MulAdd(x, hn::Set(d, with.rescale_high), hn::Mul(x, hn::Set(d, with.rescale_low)));
    const auto centred = hn::Sub(rescaled, hn::Set(d, with.mean));
    const auto inverse = hn::Set(d, with.inverse_std);
    const auto quotient = hn::Mul(centred, inverse);
    if constexpr (kFormula == Formula::multiply) return quotient;
#if HWY_NATIVE_FMA
    return hn::MulAdd(hn::NegMulAdd(quotient, hn::Set(d, with.std), centred), inverse,
                      quotient);  // One Newton iteration.
#else
    return hn::Div(centred, hn::Set(d, with.std));
#endif
  }
}

/// A vector of elements, as bytes.
template <DType kDType, Formula kFormula>
HWY_INLINE auto encode_vector(const Coefficients& with, const std::uint8_t* components) {
  const hn::ScalableTag<std::uint8_t> bytes;
  if constexpr (kDType == DType::u8) {
    return hn::LoadU(bytes, components);
  } else if constexpr (kDType == DType::f32) {
    return hn::BitCast(bytes, normalize<kFormula>(with, components));
  } else {
    const hn::ScalableTag<std::uint32_t> words;
    const hn::ScalableTag<std::uint16_t> halves;
    const auto lower = normalize<kFormula>(with, components);
    const auto upper = normalize<kFormula>(with, components + hn::Lanes(words));
    if constexpr (kDType == DType::f16) {
      const hn::Rebind<hwy::float16_t, decltype(words)> f16;
      const hn::Half<decltype(halves)> bits;
      return hn::BitCast(bytes, hn::Combine(halves, hn::BitCast(bits, hn::DemoteTo(f16, upper)),
                                            hn::BitCast(bits, hn::DemoteTo(f16, lower))));
    } else {
      // A bf16 is the upper half of a float. Adding this rounds ties away from zero instead of to even. If that changes
      // any value, writer.cpp's check rejects the formula.
      const auto half = hn::Set(words, 0x8000);
      return hn::BitCast(bytes, hn::ConcatOdd(halves, hn::BitCast(halves, hn::Add(hn::BitCast(words, upper), half)),
                                              hn::BitCast(halves, hn::Add(hn::BitCast(words, lower), half))));
    }
  }
}

/// Writes kLineBytes at `to`, which must be aligned if `streaming`.
template <DType kDType, Formula kFormula>
HWY_INLINE void encode_line(const Coefficients& with, const std::uint8_t* components, std::byte* to, bool streaming) {
  if constexpr (kFormula == Formula::table) {
    look_up_line<kDType>(with.table, components, to);
  } else {
    const hn::ScalableTag<std::uint8_t> d;
    for (std::size_t at = 0; at < kLineBytes; at += hn::Lanes(d)) {
      const auto vector = encode_vector<kDType, kFormula>(with, components + at / element_bytes(kDType));
      auto* const bytes = reinterpret_cast<std::uint8_t*>(to + at);
      if (streaming) {
        hn::Stream(vector, d, bytes);
      } else {
        hn::StoreU(vector, d, bytes);
      }
    }
  }
}

#endif

/// Stores the buffer's line, which ends at `end`.
HWY_INLINE void finish_line(LineBuffer& buffer, std::byte* end) {
  if (buffer.begin != 0) {
    std::memcpy(end - (kLineBytes - buffer.begin), &buffer.bytes[buffer.begin], kLineBytes - buffer.begin);
    buffer.begin = 0;
    return;
  }
  const hn::ScalableTag<std::uint8_t> d;
  for (std::size_t at = 0; at < kLineBytes; at += hn::Lanes(d)) {
    const auto vector = hn::Load(d, reinterpret_cast<const std::uint8_t*>(&buffer.bytes[at]));
    auto* const bytes = reinterpret_cast<std::uint8_t*>(end - kLineBytes + at);
    if (buffer.streaming) {
      hn::Stream(vector, d, bytes);
    } else {
      hn::Store(vector, d, bytes);
    }
  }
}

template <DType kDType, Formula kFormula>
void encode(const Coefficients& coefficients, const std::uint8_t* components, int count, std::byte* to,
            LineBuffer* line_buffer) {
  constexpr std::size_t kElement = element_bytes(kDType);
  const Coefficients with = coefficients;  // A copy cannot alias the output, so it stays in registers.
  std::byte* const end = to + count * kElement;
  if (line_buffer == nullptr) {
    for (; to < end; to += kLineBytes, components += kLineBytes / kElement)
      encode_line<kDType, kFormula>(with, components, to, false);
    return;
  }
  LineBuffer& buffer = *line_buffer;
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(to) % kLineBytes;
  if (to != buffer.next) {
    buffer.flush();
    buffer.begin = offset;
  }
  buffer.next = end;
  if (offset != 0) {
    encode_line<kDType, kFormula>(with, components, &buffer.bytes[offset], false);
    const std::size_t head = kLineBytes - offset;
    if (count * kElement < head) return;
    to += head;
    components += head / kElement;
    finish_line(buffer, to);
  }
  const bool streaming = buffer.streaming;
  for (; end - to >= kLineBytes; to += kLineBytes, components += kLineBytes / kElement) {
    encode_line<kDType, kFormula>(with, components, to, streaming);
  }
  if (to != end) encode_line<kDType, kFormula>(with, components, buffer.bytes.data(), false);
}

template <DType kDType>
Encode encoder_for(Formula formula) {
  return std::array{encode<kDType, Formula::affine>, encode<kDType, Formula::multiply>, encode<kDType, Formula::divide>,
                    encode<kDType, Formula::table>}[static_cast<int>(formula)];
}

inline Encode encoder(DType dtype, Formula formula) {
  switch (dtype) {
    case DType::f32:
      return encoder_for<DType::f32>(formula);
    case DType::f16:
      return encoder_for<DType::f16>(formula);
    case DType::bf16:
      return encoder_for<DType::bf16>(formula);
    default:
      return encode<DType::u8, Formula::affine>;
  }
}

}  // namespace tilefeed::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
