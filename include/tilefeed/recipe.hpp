#pragma once

#include <array>
#include <memory>

namespace tilefeed {

namespace detail {
struct RecipeData;
}

/// Pillow's resampling filters, numbered as `resample` is in a Hugging Face config.
enum class Filter { nearest = 0, lanczos = 1, bilinear = 2, bicubic = 3, box = 4, hamming = 5 };

/// The implementation whose bits to reproduce. They differ in the order of a resize's passes, and in rounding.
enum class Match {
  pillow13,     ///< Pillow 13.0.
  pillow12,     ///< Pillow 12.2 and 12.3.
  torchvision,  ///< transformers' default back end on a CPU. It has no `box` or `hamming` filter.
};

/// The settings of `Idefics3ImageProcessor`. The defaults are SmolVLM-256M's and -500M's.
struct SmolVlmSettings {
  int longest_edge = 2048;
  int tile_size = 512;
  bool split = true;
  std::array<double, 3> mean{0.5, 0.5, 0.5};
  std::array<double, 3> std{0.5, 0.5, 0.5};
  Match match = Match::pillow13;
  int tokens_per_tile = 64;
  int patch_size = 16;  ///< The tower's; only `Layout::patches` uses it.
};

/// kopitiam's pipeline, which follows no Hugging Face processor: a nearest-neighbour stretch to a square, as patch
/// rows.
struct SquareSettings {
  int size = 512;
  int patch_size = 16;  ///< It must divide `size`.
  std::array<double, 3> mean{0.5, 0.5, 0.5};
  std::array<double, 3> std{0.5, 0.5, 0.5};
};

/// A model's preprocessing settings. Immutable, cheap to copy, and safe to share between threads.
class Recipe {
 public:
  /// @throws std::invalid_argument if a setting is out of range.
  static Recipe smolvlm(const SmolVlmSettings& settings = {});
  /// @throws std::invalid_argument if a setting is out of range, or the patch does not divide the size.
  static Recipe square(const SquareSettings& settings = {});

  /// For the library's own use.
  explicit Recipe(detail::RecipeData data);
  [[nodiscard]] const detail::RecipeData& data() const { return *data_; }

 private:
  std::shared_ptr<const detail::RecipeData> data_;
};

}  // namespace tilefeed
