// From a resized byte to its value, by formulas that run unchanged on the host, where they are checked.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "program/program.hpp"

namespace tilefeed::detail {

enum class Formula {
  one_fma,     ///< Matches the definition only once the result is rounded to 16 bits.
  three_ops,   ///< Rounds the rescaled byte correctly. It is exact if std is a power of two.
  six_ops,     ///< Also corrects the rounding error of the division by std.
  definition,  ///< Normalization's own operations: slow, and right unless the class has its own.
  table,       ///< Looks each byte up in `Encoding::table`. Only for a table that `definition` does not give.
};

/// A word that is zero but for a byte at bits 16 to 23, read as a float, is `byte * 2^-kByteExponent`. So one byte
/// permutation does the work of a conversion to float.
inline constexpr int kByteExponent = 133;

/// One channel's constants, as `evaluate` uses them.
struct Terms {
  float scale = 0;
  float scale_low = 0;
  float mean = 0;
  float std = 1;
  float inverse = 1;
  float bias = 0;
};

struct Encoding {
  DType dtype = DType::f32;
  Formula formula = Formula::definition;
  int channels = 3;
  std::array<Terms, 3> terms{};
  Normalization normalization;
  std::array<std::uint32_t, 3> padding{};  ///< `Values::padding`.
  const std::uint32_t* table = nullptr;    ///< A ValueTable on the device, for `Formula::table`.
};

template <Formula kFormula>
TILEFEED_HOST_DEVICE float evaluate(std::uint32_t byte_at_bit_16, const Encoding& encoding, int channel) {
  if constexpr (kFormula == Formula::definition) {
    const Normalization& n = encoding.normalization;
    return (static_cast<float>((byte_at_bit_16 >> 16) * n.rescale) - n.mean[channel]) / n.std[channel];
  } else {
    const Terms& terms = encoding.terms[channel];
    const auto tiny = std::bit_cast<float>(byte_at_bit_16);
    if (kFormula == Formula::one_fma) return fmaf(tiny, terms.scale, terms.bias);
    const float rescaled = fmaf(tiny, terms.scale, tiny * terms.scale_low);
    if (kFormula == Formula::three_ops) return fmaf(rescaled, terms.inverse, terms.bias);
    const float centred = rescaled - terms.mean;
    const float quotient = centred * terms.inverse;
    return fmaf(fmaf(-quotient, terms.std, centred), terms.inverse, quotient);
  }
}

}  // namespace tilefeed::detail
