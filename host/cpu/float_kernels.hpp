// The inner loops for canvases of floats, for the best instruction set that the machine has.
// Like those for bytes, they may read kLineBytes past a row, and write a row up to a multiple of that.
#pragma once

#include <span>

#include "program/float_weights.hpp"

namespace tilefeed::detail::cpu {

/// The rows of a strip, which is also the most floats in a vector.
inline constexpr int kFloatRows = 16;

/// One output row of a pair of passes that weigh four inputs at once.
struct CornerJob {
  /// The inputs at the top left, top right, bottom left and bottom right of each output.
  std::array<const float*, 4> corners{};
  std::array<double, 2> row_weights{};
  /// The left and right weights of each output. torch's passes read the first, and the others the second.
  std::array<const float*, 2> column_weights{};
  std::array<const double*, 2> exact_column_weights{};
  Arithmetic arithmetic = Arithmetic::torch_at_once;
};

struct FloatKernels {
  /// `ring` has room for `ring_columns` columns of kFloatRows, which is a power of two. If the pass `is_at_once`, an
  /// output row gets each output's left input, and from `round_up(outputs, kFloatRows)` on each one's right input.
  void (*horizontal)(const FloatWeights& weights, const float* const* in, std::span<float* const> out, float* ring,
                     int ring_columns) = nullptr;
  /// Makes the row `output`. `in[0]` is the input row `first_input`.
  void (*vertical)(const FloatWeights& weights, int output, const float* const* in, int first_input, int width,
                   float* out) = nullptr;
  void (*at_once)(const CornerJob& job, int width, float* out) = nullptr;
  /// `centre[d]` is the row at the distance `d`, which may be negative.
  void (*blur)(std::span<const double> weights, const float* const* centre, int width, float* out) = nullptr;
  /// Writes `width` elements of `dtype`. `u8` rounds to the nearest byte.
  void (*normalize)(const Normalization& normalization, int channel, DType dtype, const float* in, int width,
                    std::byte* out) = nullptr;
  /// Splits exactly `width` pixels of three floats into planes.
  void (*split)(const std::uint8_t* pixels, int width, std::array<std::uint8_t*, 3> planes) = nullptr;
  /// Exact for up to 2^16 bytes.
  float (*sum_of_bytes)(const std::uint8_t* bytes, int count) = nullptr;
  /// NumPy's sum of the squared distances of `count` bytes from `mean`.
  float (*sum_of_squares)(const std::uint8_t* bytes, int count, float mean) = nullptr;
};

FloatKernels best_float_kernels();

}  // namespace tilefeed::detail::cpu
