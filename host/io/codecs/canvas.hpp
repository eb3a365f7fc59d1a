// Where every codec puts its rows: the one place that turns alpha, palettes and 16-bit gray into 8-bit gray or RGB.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/codec.hpp"

namespace tilefeed::io {

struct Color {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;
  std::uint8_t alpha = 255;
  friend bool operator==(const Color&, const Color&) = default;
};

struct Palette {
  int bits = 8;                     ///< The bits in an index: 1, 2, 4 or 8. A byte's first index is in its high bits.
  std::array<Color, 256> colors{};  ///< Those that a file leaves out are black, as in Pillow.
};

/// Evenly spaced grays from black to white, or from white to black.
Palette gray_ramp(int bits, bool from_white = false);

/// Gives `image` memory for its size and format: from `allocate` if that is set, and otherwise in its `pixels`. All
/// zeros.
std::span<std::uint8_t> allocate_pixels(DecodedImage& image, const Allocate& allocate);

/// Converts a row of four components a pixel, in which 0 is no ink, as Pillow does.
void cmyk_to_rgb(const std::uint8_t* cmyk, std::size_t width, std::uint8_t* rgb);

class Canvas {
 public:
  /// `channels` is 1 or 3.
  Canvas(Size size, int channels, const ReadOptions& options);
  /// Makes a canvas for `put_indices`. It is gray if all the palette's colours are.
  Canvas(Size size, const Palette& palette, const ReadOptions& options);

  [[nodiscard]] std::size_t row_bytes() const { return std::size_t{1} * image_.size.width * channels_; }
  /// For components that need no conversion. Rows are packed.
  [[nodiscard]] std::uint8_t* row(int y) { return &pixels_[y * row_bytes()]; }

  /// Each pixel's components are followed by its straight alpha.
  void put_with_alpha(int y, const std::uint8_t* components);
  void put_indices(int y, const std::uint8_t* indices);

  [[nodiscard]] std::uint8_t narrow_gray16(unsigned component) {
    if (scale_gray16_) return component >> 8;
    clipped_bits_ |= component >> 8;
    return std::min(component, 255U);
  }

  /// Pillow keeps a transparent colour, the *key*, when it converts to RGB. For some depths it keeps another colour
  /// than the one that the transparent pixels get, which is `shown`.
  void set_key(Color key, Color shown);

  /// Only the first message is kept.
  void note_damage(std::string message);

  /// Gives the pixels away, with their warnings.
  DecodedImage finish();

 private:
  void whiten_key();

  DecodedImage image_;
  std::span<std::uint8_t> pixels_;
  int channels_;
  bool white_background_;
  bool scale_gray16_;
  std::uint8_t common_alpha_bits_ = 255;
  unsigned clipped_bits_ = 0;
  std::string damage_;
  std::vector<std::uint8_t>* alphas_;
  bool whitens_key_;
  std::optional<Color> key_;
  bool key_is_all_transparency_ = false;

  int indices_per_byte_ = 1;
  bool indices_are_grays_ = false;
  std::vector<std::uint8_t> byte_pixels_;  ///< For each byte of indices, its finished pixels.
  std::vector<std::uint8_t> byte_alphas_;  ///< The same for alpha; empty if none is dropped.
};

}  // namespace tilefeed::io
