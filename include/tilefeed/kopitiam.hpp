// The items of Rust's `kopitiam_runtime::vision::preprocess`: `Recipe::square` and its steps, on the CPU.
//
// All functions are safe to call from several threads at once, and throw std::invalid_argument if a side is not in
// [1, kMaxSide] or a buffer's length does not match its size.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "tilefeed/image.hpp"

namespace tilefeed {

inline constexpr std::array<float, 3> SIGLIP_MEAN{0.5F, 0.5F, 0.5F};
inline constexpr std::array<float, 3> SIGLIP_STD{0.5F, 0.5F, 0.5F};

/// Owns interleaved RGB pixels in packed rows.
struct Rgb8 {
  /// The crate's `Rgb8::new`.
  Rgb8(int columns, int rows, std::vector<std::uint8_t> pixels);

  /// For a back end. Valid as long as `data` is.
  [[nodiscard]] ImageView view() const;

  int width;
  int height;
  std::vector<std::uint8_t> data;
};

struct PreprocessConfig {
  int image_size = 512;
  int patch_size = 16;
  std::array<float, 3> mean = SIGLIP_MEAN;
  std::array<float, 3> std = SIGLIP_STD;

  /// Patches along one side.
  [[nodiscard]] int grid() const;
  [[nodiscard]] std::int64_t n_patches() const;
  [[nodiscard]] std::int64_t patch_dim() const;
};

/// Repeats each byte three times.
Rgb8 gray_to_rgb8(int width, int height, std::span<const std::uint8_t> gray);

/// Stretches to `size` x `size`. Output `i` is the input `trunc((i + 0.5) * in / size)`, which on ties is not the one
/// that Pillow's `Filter::nearest` picks.
Rgb8 resize_square(const Rgb8& image, int size);

/// `resize_square`, normalised, as [n_patches, patch_dim]: row-major patches, each in the order channel, y, x.
/// @throws std::invalid_argument also if the patch does not divide the image size, or a std is 0.
std::vector<float> preprocess(const Rgb8& image, const PreprocessConfig& config = {});

}  // namespace tilefeed
