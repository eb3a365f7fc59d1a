// All that tilefeed knows of one of transformers' video processor classes. Each file in video/ lists a few of these.
#pragma once

#include "models/spec.hpp"
#include "plan/clips.hpp"

namespace tilefeed::detail {

inline constexpr std::string_view kVideoPixels = "pixel_values_videos";

struct VideoSpec {
  std::string_view name;  ///< Without "VideoProcessor".
  std::vector<std::string_view> model_types;
  /// JSON objects, of which an earlier one wins. Unless they say otherwise, every frame is kept, resized, rescaled by
  /// 1/255 and normalised.
  std::vector<std::string_view> defaults;
  std::vector<PresetSpec> presets{};
  ClipRule (*read)(Config& config) = nullptr;
  Sampler (*read_sampler)(const Config& config) = nullptr;  ///< Called only if `do_sample_frames` is on.
  /// The keys of the stock class's `_preprocess`, in their order. That of the pixels has `Form::tiles`.
  std::vector<Output> outputs{{kVideoPixels, Form::tiles}};
  /// The name of the pixels once the stock class's `preprocess` has renamed them, if it does.
  std::string_view renamed{};
  Pads pads = Pads::never;  ///< For video, `always` means whenever `return_tensors` is given.
};

std::span<const VideoSpec> video_specs();

/// From any of its names, such as "Qwen2VLVideoProcessor". Null if there is none.
const VideoSpec* video_spec_of_class(std::string_view name);
/// For a message about a class that has no spec.
std::string why_no_video(std::string_view name);

/// The steps that the image class of this name takes, for the frames of a video class that has the same.
RecipeData read_frame_as(std::string_view image_class, Config& config);

/// `video_grid_thw`.
SideOutput video_grids(std::span<const ClipInfo> clips);

}  // namespace tilefeed::detail
