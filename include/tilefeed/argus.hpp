// The items of Rust's `ffai_argus::preprocess`: SmolVLM-256M's pipeline and its steps, on the CPU. Where that crate and
// transformers differ, these follow transformers.
//
// Pixels are interleaved, in packed rows. All functions are safe to call from several threads at once, and throw
// std::invalid_argument if a side is not in [1, kMaxSide] or a buffer's length does not match its size.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tilefeed/image.hpp"

namespace tilefeed {

/// 0 x 0 means that the image is not split.
struct TileGrid {
  int rows = 0;
  int cols = 0;
  friend bool operator==(const TileGrid&, const TileGrid&) = default;
};

struct TileGeometry {
  int tiles = 0;  ///< The number of tiles: those of the grid, plus the thumbnail.
  int rows = 0;
  int cols = 0;
  friend bool operator==(const TileGeometry&, const TileGeometry&) = default;
};

struct Preprocessed {
  std::vector<float> pixel_values;  ///< [tiles, 3, tile, tile]: the grid row by row, then the thumbnail.
  int tiles = 0;
  int rows = 0;
  int cols = 0;
  int tile = 0;  ///< The side of a tile.
};

/// The long side becomes `longest`, 4096 at most. The short side is truncated, then raised to an even number.
Size fit_longest_edge(int width, int height, int longest);

/// Raises the long side to a multiple of `tile`, then the short side that keeps the aspect ratio.
Size vision_encoder_size(int width, int height, int tile);

/// The size that the tiles are cut from: `fit_longest_edge` to 2048, then `vision_encoder_size` for tiles of 512.
Size resized_size(int width, int height);

/// The tiles of side `max_edge` that cover an image of this very size; 0 x 0 if a single tile covers it.
TileGrid tile_grid(int width, int height, int max_edge);

/// The tiles that `preprocess_rgb8_opts` gives.
TileGeometry tile_geometry(int width, int height, bool split);

/// `sinc(x) * sinc(x / 3)` inside (-3, 3), and 0 outside.
float lanczos3(float x);

/// Each byte scaled to [-1, 1], in the same order.
std::vector<float> normalize_u8(std::span<const std::uint8_t> pixels);

/// Lanczos in `float`, horizontal then vertical, with no rounding or clamping. So it does not give a processor's bits.
std::vector<float> resize_lanczos(std::span<const float> source, int source_width, int source_height, int width,
                                  int height, int channels);

/// Pillow 13's Lanczos resize of each channel. No channel is taken for alpha.
std::vector<std::uint8_t> resize_lanczos_u8(std::span<const std::uint8_t> source, int source_width, int source_height,
                                            int width, int height, int channels);

/// `Recipe::smolvlm()` on one image.
Preprocessed preprocess_rgb8(std::span<const std::uint8_t> rgb, int width, int height);

/// The same; without `split`, the image becomes one tile.
Preprocessed preprocess_rgb8_opts(std::span<const std::uint8_t> rgb, int width, int height, bool split);

}  // namespace tilefeed
