// Clips to a tower's tensor, with the bits that transformers' video processors give on a CPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tilefeed/plan.hpp"

namespace tilefeed {

namespace detail {
struct VideoData;
}

/// All that a plan needs to know of a clip.
struct Clip {
  Size size;
  int frames = 0;
  double fps = 0;       ///< 0 if it is not known. A model that samples by time then refuses the clip, or assumes 24.
  double duration = 0;  ///< In seconds. 0 means `frames / fps`.
};

/// A model's settings for video. Immutable, cheap to copy, and safe to share between threads.
class VideoRecipe {
 public:
  /// As `Recipe::from_config`, for the model's video processor. `overrides` is a JSON object.
  static VideoRecipe from_config(const std::string& model, std::string_view overrides = "{}");
  /// From the text of a video_preprocessor_config.json, or of a processor_config.json that nests one.
  static VideoRecipe from_json(std::string_view json, std::string_view overrides = "{}");

  /// The settings in effect, as a JSON object from which `from_json` makes the same recipe.
  [[nodiscard]] const std::string& settings() const;

  /// For the library's own use.
  explicit VideoRecipe(std::shared_ptr<const detail::VideoData> data) : data_(std::move(data)) {}
  [[nodiscard]] const detail::VideoData& data() const { return *data_; }

 private:
  std::shared_ptr<const detail::VideoData> data_;
};

/// The names that `VideoRecipe::from_config` knows.
std::vector<Preset> video_presets();

/// What one clip of a batch becomes.
struct ClipInfo {
  Size source;
  /// The frames that the model samples, from 0 and in order. They are the only ones to decode. One may come twice.
  std::vector<int> frames;
  std::vector<double> timestamps;  ///< Of each of those, in seconds. Empty if the clip's rate is not known.
  Size tile;                       ///< The size of a frame in the tensor.
  /// The grid of patches. A step is the frames that share a patch, and the last frame is repeated to fill the last
  /// step.
  int steps = 0;
  int rows = 0;  ///< 0 x 0 if the model's patch size is not known.
  int cols = 0;
  std::int64_t tokens = 0;       ///< Video tokens in the prompt, or a bare tower's patches; 0 if they are not known.
  std::size_t first_image = 0;   ///< Where its frames start among the plan's images.
  std::size_t offset_bytes = 0;  ///< Its part of the output, with any padding.
  std::size_t bytes = 0;
};

struct VideoOptions {
  DType dtype = DType::f32;
  /// For a class that can, pads shorter clips with frames of zeros, and gives its mask.
  bool padded = false;
};

struct VideoPlan {
  /// Any back end runs it. Its images are the sampled frames of each clip, one clip after another.
  Plan plan;
  std::vector<ClipInfo> clips;
};

/// Plans a batch of clips. Touches no pixel.
/// @throws std::invalid_argument if the batch or a clip is empty, or the recipe refuses a clip.
VideoPlan make_video_plan(const VideoRecipe& recipe, std::span<const Clip> clips, const VideoOptions& options = {});

}  // namespace tilefeed
