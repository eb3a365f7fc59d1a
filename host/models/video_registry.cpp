// Finds a model's video spec, and reads its recipe.
#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "config/files.hpp"
#include "models/registry.hpp"
#include "models/video_spec.hpp"

namespace tilefeed {
namespace detail {

std::vector<VideoSpec> frames_alone_specs();
std::vector<VideoSpec> frame_rows_specs();
std::vector<VideoSpec> temporal_rows_specs();

namespace {

constexpr std::string_view kEnding = "VideoProcessor";
constexpr std::string_view kCommonVideoDefaults =
    R"({"do_resize": true, "do_rescale": true, "do_normalize": true, "rescale_factor": 0.00392156862745098,
        "do_sample_frames": false, "fps": null, "num_frames": null})";

constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kUnsupported{{
    {"Ernie4_5_VLMoe", "it draws each frame's time on it with a font"},
    {"MiniCPMOcr", "it pastes frames into one image, and lays all their patches side by side"},
    {"MiniCPMV4_6", "it pastes frames into one image, and lays all their patches side by side"},
    {"NemotronH_Omni_Reasoning_V3", "it divides resized floats by 255, where tilefeed's float pass multiplies"},
    {"VideoLlama3", "its tokens depend on how much the pixels change from frame to frame"},
}};

/// Looks for the class where AutoVideoProcessor does.
const VideoSpec& find_video_spec(const Config& config) {
  if (config.is_set("video_processor_type")) {
    const std::string name = config.text("video_processor_type");
    if (const VideoSpec* spec = video_spec_of_class(name)) return *spec;
    config.reject("video_processor_type", why_no_video(name));
  }
  if (config.is_set("image_processor_type")) {  // Older models have one config for both.
    const std::string name = config.text("image_processor_type");
    if (const VideoSpec* spec = video_spec_of_class(name.substr(0, name.find("ImageProcessor")).append(kEnding)))
      return *spec;
  }
  const std::string type = config.is_set("model.model_type") ? config.text("model.model_type") : "";
  for (const VideoSpec& spec : video_specs()) {
    if (std::ranges::count(spec.model_types, type) != 0) return spec;
  }
  config.reject("video_processor_type",
                "no file names a video processor that is supported, nor a model type that has one");
}

VideoRecipe read_video_recipe(const ModelFiles& files, std::string_view overrides) {
  Config config(files, overrides, "video_processor");
  const VideoSpec& spec = find_video_spec(config);
  config.impose(fmt::format(R"({{"video_processor_type": "{}{}", "image_processor_type": null}})", spec.name, kEnding));
  for (const std::string_view defaults : spec.defaults) config.set_defaults(defaults);
  config.set_defaults(kCommonVideoDefaults);
  config.set_match(Match::torchvision);
  ClipRule rule = spec.read(config);
  Sampler sampler = config.flag("do_sample_frames") ? spec.read_sampler(config) : nullptr;

  RecipeData& frame = rule.frame;
  const auto pixels = std::ranges::find(spec.outputs, Form::tiles, &Output::form);
  frame.tensors.front().name = spec.renamed.empty() ? pixels->name : spec.renamed;
  frame.match = Match::torchvision;
  frame.normalization = read_normalization(config);
  frame.normalizes = config.flag("do_normalize");
  frame.refuses_blend = true;  // The stock class blends in floats, which it then resizes.
  frame.takes_floats = config.flag("float_pixels");
  if (frame.takes_floats && !rule.takes_floats)
    config.lack("float_pixels", "this class has a way of its own with floats");
  rule.can_pad = spec.pads != Pads::never;
  frame.settings = config.effective();
  Recipe with_values(frame);
  return VideoRecipe(
      std::make_shared<VideoData>(VideoData{std::move(rule), std::move(with_values), std::move(sampler)}));
}

ModelFiles load_video_model(const std::string& model) {
  std::vector<std::string_view> names;
  for (const VideoSpec& spec : video_specs()) {
    for (const PresetSpec& preset : spec.presets) {
      names.push_back(preset.name);
      if (model != preset.name) continue;
      return {.image = {"the preset " + model,
                        fmt::format(R"({{"video_processor_type": "{}{}"{}{})", spec.name, kEnding,
                                    preset.settings == "{}" ? "" : ", ", preset.settings.substr(1))}};
    }
  }
  if (model.size() < PATH_MAX && std::filesystem::exists(model)) return read_model_files(model, Medium::video);
  if (const auto cached = find_in_hub_cache(model)) return read_model_files(*cached, Medium::video);
  refuse(
      "unknown model \"{}\": it is not in the hub cache, and it is no folder, file or preset; the presets for video "
      "are {}",
      bounded(model), fmt::join(names, ", "));
}

}  // namespace

std::span<const VideoSpec> video_specs() {
  // Never destroyed, since other threads may outlive `main`.
  static const auto* const specs = [] {
    auto* all = new std::vector<VideoSpec>;
    for (const auto list : {temporal_rows_specs, frame_rows_specs, frames_alone_specs})
      std::ranges::move(list(), std::back_inserter(*all));
    return all;
  }();
  return *specs;
}

const VideoSpec* video_spec_of_class(std::string_view name) {
  if (!name.ends_with(kEnding)) return nullptr;
  name.remove_suffix(kEnding.size());
  const auto found = std::ranges::find(video_specs(), name, &VideoSpec::name);
  return found == video_specs().end() ? nullptr : &*found;
}

std::string why_no_video(std::string_view name) {
  for (const auto& [known, reason] : kUnsupported) {
    if (name == fmt::format("{}{}", known, kEnding))
      return fmt::format("that class is not supported, because {}", reason);
  }
  return "that is none of the video processors that are supported";
}

RecipeData read_frame_as(std::string_view image_class, Config& config) {
  return spec_of_class(fmt::format("{}ImageProcessor", image_class))->read(config);
}

SideOutput video_grids(std::span<const ClipInfo> clips) {
  return per_clip("video_grid_thw", clips, [](const ClipInfo& clip) {
    return std::array{clip.steps, clip.rows, clip.cols};
  });
}

}  // namespace detail

std::vector<Preset> video_presets() {
  std::vector<Preset> list;
  for (const detail::VideoSpec& spec : detail::video_specs()) {
    for (const detail::PresetSpec& preset : spec.presets) list.push_back({preset.name, preset.models});
  }
  return list;
}

VideoRecipe VideoRecipe::from_config(const std::string& model, std::string_view overrides) {
  return detail::read_video_recipe(detail::load_video_model(model), overrides);
}

VideoRecipe VideoRecipe::from_json(std::string_view json, std::string_view overrides) {
  return detail::read_video_recipe({.image = {"the config", std::string(json)}}, overrides);
}

}  // namespace tilefeed
