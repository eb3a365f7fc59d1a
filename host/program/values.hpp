// From a resized byte to the bits of an output element, and back to a float.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "tilefeed/plan.hpp"

namespace tilefeed::detail {

/// `value = (float(double(input) * rescale) - mean) / std`, in `float`. The input is a byte or a float.
struct Normalization {
  double rescale = 1.0 / 255;
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> std{1, 1, 1};

  [[nodiscard]] constexpr float value(int channel, double input) const {
    return (static_cast<float>(input * rescale) - mean[channel]) / std[channel];
  }
  friend bool operator==(const Normalization&, const Normalization&) = default;
};

inline constexpr Normalization kUnchanged{.rescale = 1};

/// The output element for each channel and byte, as bits in the low end of a word. This table is the truth: a back end
/// may use a formula only after checking it against every entry.
using ValueTable = std::array<std::array<std::uint32_t, 256>, 3>;

struct Values {
  DType dtype = DType::f32;
  Normalization normalization;
  ValueTable table{};
  bool is_own_table = false;  ///< `normalization` only comes near the table.
  /// The bits that `Content::zero` writes in each channel. Few classes pad with anything but 0.0.
  std::array<std::uint32_t, 3> padding{};
};

/// @throws std::invalid_argument if a value is not finite, or a std is 0.
Normalization make_normalization(const std::array<double, 3>& mean, const std::array<double, 3>& std,
                                 double rescale = 1.0 / 255);

/// The constants with which Normalization's operations give torchvision's values. It folds the rescale factor into the
/// mean and std, or, if it does not normalise, multiplies in `float`.
/// @throws std::invalid_argument if the folded constants are not finite, or a std becomes 0.
Normalization as_torchvision(const Normalization& normalization, bool normalizes);

Values make_values(const Normalization& normalization, DType dtype);

/// For a class that has float operations of its own. `nearest` is what previews undo, and what formulas are tried with.
/// @throws std::invalid_argument if a value is NaN.
Values make_values(const Normalization& nearest, DType dtype, const std::function<float(int channel, int byte)>& value);

/// Rounds to nearest even. Not for `u8`.
std::uint32_t float_to_bits(float value, DType dtype);
float bits_to_float(std::uint32_t bits, DType dtype);

}  // namespace tilefeed::detail
