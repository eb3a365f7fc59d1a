// From a resized byte to the bits of an output element, and back to a float.
#pragma once

#include <array>
#include <cstdint>

#include "program/program.hpp"

namespace tilefeed::detail {

/// @throws std::invalid_argument if a value is not finite, or a std is 0.
Normalization make_normalization(const std::array<double, 3>& mean, const std::array<double, 3>& std,
                                 double rescale = 1.0 / 255);

/// The constants with which Normalization's operations give torchvision's values. It folds the rescale factor into the
/// mean and std, or, if it does not normalise, multiplies in `float`.
/// @throws std::invalid_argument if the folded constants are not finite, or a std becomes 0.
Normalization as_torchvision(const Normalization& normalization, bool normalizes);

Values make_values(const Normalization& normalization, DType dtype);

/// Rounds to nearest even. Not for `u8`.
std::uint32_t float_to_bits(float value, DType dtype);
float bits_to_float(std::uint32_t bits, DType dtype);

}  // namespace tilefeed::detail
