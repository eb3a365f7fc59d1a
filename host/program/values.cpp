#include "program/values.hpp"

#include <bit>
#include <cmath>

#include "base/error.hpp"

namespace tilefeed::detail {

Normalization make_normalization(const std::array<double, 3>& mean, const std::array<double, 3>& std, double rescale) {
  if (!std::isfinite(static_cast<float>(rescale * 255))) refuse("the rescale factor is {}; it must be finite", rescale);
  Normalization result{.rescale = rescale};
  for (std::size_t c = 0; c < 3; ++c) {
    result.mean[c] = static_cast<float>(mean[c]);
    result.std[c] = static_cast<float>(std[c]);
    if (!std::isfinite(result.mean[c])) refuse("the mean of channel {} is {}; it must be finite", c, mean[c]);
    if (!std::isfinite(result.std[c]) || result.std[c] == 0) {
      refuse("the std of channel {} is {}; it must be finite and not 0", c, std[c]);
    }
  }
  return result;
}

Normalization as_torchvision(const Normalization& normalization, bool normalizes) {
  if (!normalizes) return {.rescale = static_cast<float>(normalization.rescale)};
  const auto factor = static_cast<float>(1 / normalization.rescale);
  Normalization folded{.rescale = 1};
  for (std::size_t c = 0; c < 3; ++c) {
    folded.mean[c] = normalization.mean[c] * factor;
    folded.std[c] = normalization.std[c] * factor;
    if (!std::isfinite(folded.mean[c]) || !std::isfinite(folded.std[c]) || folded.std[c] == 0) {
      refuse("the rescale factor is {}; torchvision cannot divide the mean and std by it", normalization.rescale);
    }
  }
  return folded;
}

Values make_values(const Normalization& normalization, DType dtype) {
  Values values{.dtype = dtype, .normalization = normalization};
  for (int c = 0; c < 3; ++c) {
    for (int byte = 0; byte < 256; ++byte) {
      values.table[c][byte] = dtype == DType::u8 ? byte : float_to_bits(normalization.value(c, byte), dtype);
    }
  }
  return values;
}

Values make_values(const Normalization& nearest, DType dtype,
                   const std::function<float(int channel, int byte)>& value) {
  Values values = make_values(nearest, dtype);
  if (dtype == DType::u8) return values;
  for (int c = 0; c < 3; ++c) {
    for (int byte = 0; byte < 256; ++byte) {
      const float own = value(c, byte);
      if (std::isnan(own)) refuse("the mean, std and rescale factor turn the byte {} of channel {} into NaN", byte, c);
      const std::uint32_t bits = float_to_bits(own, dtype);
      values.is_own_table |= bits != values.table[c][byte] || std::isnan(nearest.value(c, byte));
      values.table[c][byte] = bits;
    }
  }
  return values;
}

std::uint32_t float_to_bits(float value, DType dtype) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (dtype == DType::f32) return bits;
  if (std::isnan(value)) return dtype == DType::bf16 ? 0x7fc0 : 0x7e00;
  if (dtype == DType::bf16) return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  const std::uint32_t sign = bits >> 16 & 0x8000;
  const std::uint32_t magnitude = bits & 0x7fffffff;
  if (magnitude >= 0x47800000) return sign | 0x7c00;  // 2^16 and above.
  if (magnitude < 0x38800000) return sign | static_cast<std::uint32_t>(std::lrint(std::abs(value) * 0x1p24F));
  return sign | (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
}

float bits_to_float(std::uint32_t bits, DType dtype) {
  if (dtype == DType::f32) return std::bit_cast<float>(bits);
  if (dtype == DType::bf16) return std::bit_cast<float>(bits << 16);
  if (dtype == DType::u8) return static_cast<float>(bits);
  const std::uint32_t widened = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13;
  if ((bits & 0x7c00) == 0x7c00) return std::bit_cast<float>(widened | 0x7f800000);
  return std::bit_cast<float>(widened) * 0x1p112F;  // Moves the exponent's bias, and normalises a subnormal.
}

}  // namespace tilefeed::detail
