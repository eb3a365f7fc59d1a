#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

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
  torchvision,  ///< transformers' torchvision processor (its default) on a CPU. It has no `box` or `hamming` filter.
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
  int patch_size = 16;  ///< The vision tower's patch size. Only `Layout::patches` uses it.
};

/// kopitiam's pipeline, which follows no Hugging Face processor: a nearest-neighbour stretch to a square, as patch
/// rows.
struct SquareSettings {
  int size = 512;
  int patch_size = 16;  ///< It must divide `size`.
  std::array<double, 3> mean{0.5, 0.5, 0.5};
  std::array<double, 3> std{0.5, 0.5, 0.5};
};

struct ConfigOptions {
  /// A JSON object whose settings win over the model's, such as `{"max_pixels": 200000, "size.longest_edge": 1024}`.
  std::string overrides = "{}";
  Match match = Match::pillow13;
};

/// A name that `Recipe::from_config` knows.
struct Preset {
  std::string_view name;
  std::string_view models;  ///< The models that have this preset's settings.
};

std::vector<Preset> presets();

/// A model's preprocessing settings. Immutable, cheap to copy, and safe to share between threads.
class Recipe {
 public:
  /// `model` is a preset's name, or else the path of a model's folder or of one config file, or else the id of a
  /// model that is in this machine's Hugging Face cache.
  /// @throws std::invalid_argument, naming the file and the key, if the processor or a setting is not supported.
  /// @throws std::runtime_error if a file cannot be read.
  static Recipe from_config(const std::string& model, const ConfigOptions& options = {});
  /// From the text of a preprocessor_config.json, of a processor_config.json that nests one, or of timm's config.json;
  /// or from a list of torchvision's transforms, such as `[{"type": "Resize", "size": 256}, {"type": "ToTensor"}]`.
  /// @throws std::invalid_argument as `from_config` does.
  static Recipe from_json(std::string_view json, const ConfigOptions& options = {});
  /// @throws std::invalid_argument if a setting is out of range.
  static Recipe smolvlm(const SmolVlmSettings& settings = {});
  /// @throws std::invalid_argument if a setting is out of range, or the patch does not divide the size.
  static Recipe square(const SquareSettings& settings = {});

  /// The settings in effect, as a JSON object from which `from_json` makes the same recipe. Empty for `square`.
  [[nodiscard]] const std::string& settings() const;

  /// For the library's own use.
  explicit Recipe(detail::RecipeData data);
  [[nodiscard]] const detail::RecipeData& data() const { return *data_; }

 private:
  std::shared_ptr<const detail::RecipeData> data_;
};

}  // namespace tilefeed
