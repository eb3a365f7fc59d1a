// Where every codec puts its rows: the one place that turns alpha, palettes and 16-bit gray into 8-bit gray or RGB.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tilefeed/decode.hpp"

namespace tilefeed::io {

struct Color {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;
  std::uint8_t alpha = 255;
};

struct Palette {
  int bits = 8;                     ///< The bits in an index: 1, 2, 4 or 8. A byte's first index is in its high bits.
  std::array<Color, 256> colors{};  ///< Those that a file leaves out are black, as in Pillow.
};

/// Evenly spaced grays from black to white, or from white to black.
Palette gray_ramp(int bits, bool from_white = false);

class Canvas {
 public:
  /// `channels` is 1 or 3.
  Canvas(Size size, int channels, const DecodeOptions& options);
  /// Makes a canvas for `put_indices`. It is gray if all the palette's colours are.
  Canvas(Size size, const Palette& palette, const DecodeOptions& options);

  [[nodiscard]] std::size_t row_bytes() const { return std::size_t{1} * image_.size.width * channels_; }
  /// For components that need no conversion. Rows are packed.
  [[nodiscard]] std::uint8_t* row(int y) { return &image_.pixels[y * row_bytes()]; }

  /// Each pixel's components are followed by its straight alpha.
  void put_with_alpha(int y, const std::uint8_t* components);
  void put_indices(int y, const std::uint8_t* indices);

  [[nodiscard]] std::uint8_t narrow_gray16(unsigned component) {
    if (scale_gray16_) return component >> 8;
    clipped_bits_ |= component >> 8;
    return std::min(component, 255U);
  }

  /// Only the first message is kept.
  void note_damage(std::string message);

  /// Gives the pixels away, with their warnings.
  DecodedImage finish();

 private:
  DecodedImage image_;
  int channels_;
  bool white_background_;
  bool scale_gray16_;
  std::uint8_t common_alpha_bits_ = 255;
  unsigned clipped_bits_ = 0;
  std::string damage_;

  int indices_per_byte_ = 1;
  std::vector<std::uint8_t> byte_pixels_;  ///< For each byte of indices, its finished pixels.
  std::vector<std::uint8_t> byte_alphas_;  ///< The same for alpha; empty if none is dropped.
};

}  // namespace tilefeed::io
