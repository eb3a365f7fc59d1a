#include "cuda/schedule/choose_encoding.hpp"

#include <stdexcept>

#include "program/values.hpp"

namespace tilefeed::detail {
namespace {

/// The longer formulas work at 2^-16 of the true scale, which changes no rounding and keeps `scale` finite.
constexpr int kHeadroom = 16;

template <Formula kFormula>
bool holds(const Encoding& encoding, const Values& values, int channel) {
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    const float value = evaluate<kFormula>(byte << 16, encoding, channel);
    if (std::isnan(value) || float_to_bits(value, values.dtype) != values.table[channel][byte]) return false;
  }
  return true;
}

template <Formula kFormula>
bool holds(const Encoding& encoding, const Values& values) {
  return holds<kFormula>(encoding, values, 0) && holds<kFormula>(encoding, values, 1) &&
         holds<kFormula>(encoding, values, 2);
}

/// `value` as a float, moved away from zero by `ulps` units in the last place.
float moved(double value, int ulps) {
  return std::bit_cast<float>(std::bit_cast<std::int32_t>(static_cast<float>(value)) + ulps);
}

/// Looks for constants with which one fma gives the whole table. The nearest floats may put a value on the wrong side
/// of a 16-bit rounding tie, so their neighbours are tried too.
bool fit_one_fma(Encoding& encoding, const Values& values, int channel) {
  const Normalization& n = values.normalization;
  constexpr std::array kMoves{0, 1, -1, 2, -2, 3, -3, 4, -4};
  for (const int scale_ulps : kMoves) {
    for (const int bias_ulps : kMoves) {
      encoding.terms[channel] = {.scale = moved(std::ldexp(n.rescale / n.std[channel], kByteExponent), scale_ulps),
                                 .bias = moved(-static_cast<double>(n.mean[channel]) / n.std[channel], bias_ulps)};
      if (holds<Formula::one_fma>(encoding, values, channel)) return true;
    }
  }
  return false;
}

Terms long_terms(const Normalization& n, int channel) {
  const double scale = std::ldexp(n.rescale, kByteExponent - kHeadroom);
  const float std = std::ldexp(n.std[channel], -kHeadroom);
  return {.scale = static_cast<float>(scale),
          .scale_low = static_cast<float>(scale - static_cast<float>(scale)),
          .mean = std::ldexp(n.mean[channel], -kHeadroom),
          .std = std,
          .inverse = 1 / std,
          .bias = -n.mean[channel] / n.std[channel]};
}

}  // namespace

Encoding choose_encoding(const Values& values, int channels) {
  Encoding encoding{
      .dtype = values.dtype, .channels = channels, .normalization = values.normalization, .padding = values.padding};
  if (values.dtype == DType::u8) return encoding;
  if (values.is_own_table) {
    encoding.formula = Formula::table;
    return encoding;
  }
  const bool narrow = values.dtype != DType::f32;
  if (narrow && fit_one_fma(encoding, values, 0) && fit_one_fma(encoding, values, 1) &&
      fit_one_fma(encoding, values, 2)) {
    encoding.formula = Formula::one_fma;
    return encoding;
  }
  for (int channel = 0; channel < 3; ++channel) encoding.terms[channel] = long_terms(values.normalization, channel);
  if (!narrow && holds<Formula::three_ops>(encoding, values)) {
    encoding.formula = Formula::three_ops;
  } else if (holds<Formula::six_ops>(encoding, values)) {
    encoding.formula = Formula::six_ops;
  } else if (!holds<Formula::definition>(encoding, values)) {
    throw std::logic_error("the table of values does not follow from its normalisation");
  }
  return encoding;
}

}  // namespace tilefeed::detail
