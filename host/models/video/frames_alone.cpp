// Classes that give a clip as [frames, 3, height, width]. Most keep the base class's resize and centre crop.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/families/idefics3.hpp"
#include "models/one_view.hpp"
#include "models/video/samplers.hpp"
#include "program/values.hpp"

namespace tilefeed::detail {
namespace {

constexpr std::string_view kSquare384 = R"({"size": {"height": 384, "width": 384}, "resample": 3})";
constexpr std::string_view kBilinear = R"({"resample": 2})";
constexpr int kLongestSmolEdge = 4096;

/// A frame's tokens are its patches.
template <BareSize kBare>
ClipRule read_frames_clips(Config& config) {
  config.adopt("patch_size", "processor.patch_size");
  return {.frame = OneView(config, kBare).read_crop(config).recipe(read_tower_patch(config))};
}

constexpr auto kReadSquares = read_frames_clips<BareSize::square>;
constexpr auto kReadCrops = read_frames_clips<BareSize::shortest_edge>;

/// A setting that the model's Processor or its config.json holds.
int read_outside(Config& config, const std::string& key, const char* file, int usual) {
  config.adopt(key, fmt::format("{}.{}", file, key));
  config.set_defaults(fmt::format(R"({{"{}": {}}})", key, usual));
  return config.integer(key, 0);
}

ClipRule read_internvl_clips(Config& config) {
  ClipRule rule = kReadSquares(config);
  rule.tokens = [each = read_outside(config, "image_seq_length", "processor", 256)](
                    const ClipInfo& clip, std::int64_t) { return std::int64_t{each} * clip.steps; };
  return rule;
}

/// It pools each frame's patches 2 x 2, and ends the clip with one more token.
ClipRule read_onevision_clips(Config& config) {
  ClipRule rule = kReadCrops(config);
  const int side = ceil_div(static_cast<int>(std::sqrt(read_outside(config, "num_image_tokens", "processor", 729))), 2);
  rule.tokens = [side](const ClipInfo& clip, std::int64_t) { return std::int64_t{side} * side * clip.steps + 1; };
  return rule;
}

ClipRule read_next_video_clips(Config& config) {
  ClipRule rule = kReadCrops(config);
  rule.tokens = [](const ClipInfo& clip, std::int64_t patches) { return patches / 4 * clip.steps; };
  return rule;
}

ClipRule read_video_llava_clips(Config& config) {
  ClipRule rule = kReadCrops(config);
  rule.tokens = [more = read_outside(config, "num_additional_image_tokens", "processor", 1)](const ClipInfo& clip,
                                                                                             std::int64_t patches) {
    return patches == 0 ? 0 : (patches + more) * clip.steps;
  };
  return rule;
}

ClipRule read_perception_clips(Config& config) {
  ClipRule rule = kReadSquares(config);
  rule.tokens = [pool = std::max(1, read_outside(config, "pooling_ratio", "processor", 2))](const ClipInfo& clip,
                                                                                            std::int64_t) {
    return squares_in({clip.cols, clip.rows}, pool) * clip.steps;
  };
  return rule;
}

/// Its prompt has the tokens of a Q-Former, whose number the video config does not give.
ClipRule read_instruct_blip_clips(Config& config) {
  ClipRule rule = kReadSquares(config);
  rule.tokens = [](const ClipInfo&, std::int64_t) { return 0; };
  return rule;
}

/// The tower's patches span `tubelet_size` frames.
ClipRule in_tubelets(ClipRule rule, int frames) {
  rule.tokens = [frames](const ClipInfo& clip, std::int64_t patches) { return patches * (clip.steps / frames); };
  return rule;
}

ClipRule read_videomae_clips(Config& config) {
  return in_tubelets(kReadCrops(config), std::max(1, read_outside(config, "tubelet_size", "model", 2)));
}

/// Its constructor replaces `size` with 8/7 of the crop. A call's `size` stands, which `size_follows_crop` then
/// records.
ClipRule read_vjepa_clips(Config& config) {
  if (config.is_overridden("size")) config.impose(R"({"size_follows_crop": false})");
  if (config.flag("size_follows_crop")) {
    config.impose(fmt::format(R"({{"size": {{"shortest_edge": {}}}}})",
                              std::int64_t{config.extent("crop_size").height} * 256 / 224));
  }
  return in_tubelets(kReadSquares(config), std::max(1, read_outside(config, "tubelet_size", "model", 2)));
}

ClipRule read_vivit_clips(Config& config) {
  ClipRule rule = in_tubelets(kReadCrops(config), 2);
  rule.takes_floats = false;
  rule.frame.tensors.front().own_values = [offset = config.flag("do_rescale") ? 1.0F : 0.0F](
                                              const Normalization& stated, DType dtype) {
    Normalization nearest = stated;
    for (float& mean : nearest.mean) mean += offset;
    return make_values(nearest, dtype, [&](int channel, int byte) {
      return (static_cast<float>(byte) * static_cast<float>(stated.rescale) - offset - stated.mean[channel]) /
             stated.std[channel];
    });
  };
  return rule;
}

ClipRule read_sam2_clips(Config& config) {
  ClipRule rule = kReadSquares(config);
  const SizeDict size = config.size("size");
  if (size.width == 0) config.lack("size", "it must give height and width");
  rule.side_outputs = [size](std::span<const ClipInfo> clips, bool) {
    return std::vector{per_clip("original_sizes", clips,
                                [](const ClipInfo& clip) {
                                  return std::array{clip.source.height, clip.source.width};
                                }),
                       per_clip("reshaped_input_sizes", clips, [&](const ClipInfo&) {
                         return std::array{size.height, size.width};
                       })};
  };
  return rule;
}

int most_steps(std::span<const ClipInfo> clips) { return std::ranges::max_element(clips, {}, &ClipInfo::steps)->steps; }

ClipRule read_pe_clips(Config& config) {
  ClipRule rule = kReadSquares(config);
  rule.side_outputs = [](std::span<const ClipInfo> clips, bool padded) -> std::vector<SideOutput> {
    const int most = most_steps(clips);
    SideOutput mask{
        .name = "padding_mask_videos", .shape = {std::ssize(clips), most}, .values = {}, .type = SideType::boolean};
    for (const ClipInfo& clip : clips) {
      for (int step = 0; step < most; ++step) mask.values.push_back(step < clip.steps ? 1 : 0);
    }
    if (!padded || std::ranges::min(mask.values) == 1) return {};
    return {mask};
  };
  return rule;
}

/// As the stock class's is, the mask is 1 over frames of padding too.
std::vector<SideOutput> smolvlm_mask(std::span<const ClipInfo> clips, bool padded) {
  if (!padded) return {};
  const Size tile = clips.front().tile;
  return {{.name = "pixel_attention_mask",
           .shape = {std::ssize(clips), most_steps(clips), tile.height, tile.width},
           .values = std::vector<std::int64_t>(clips.size() * most_steps(clips), 1),
           .repeat = std::int64_t{tile.width} * tile.height}};
}

/// Fits the longest edge, and then stretches to one tile.
ClipRule read_smolvlm_clips(Config& config) {
  config.adopt("num_frames", "video_sampling.max_frames");
  config.adopt("fps", "video_sampling.fps");
  if (!config.is_set("size")) config.adopt("size", "video_sampling.video_size");
  config.impose(R"({"video_sampling": null})");
  config.set_defaults(R"({"size": {"longest_edge": 1456}})");
  OneView view;
  if (config.flag("do_resize")) {
    const SizeDict size = config.size("size");
    if (size.longest_edge == 0 && size.width == 0)
      config.reject("size", "it must give longest_edge, or height and width");
    const auto first = [size, tile = config.integer("max_image_size.longest_edge"), filter = config.filter()](
                           Size source, Match match) {
      const Size fitted = size.longest_edge != 0 ? fit(source, std::min(size.longest_edge, kLongestSmolEdge))
                                                 : Size{size.width, size.height};
      Canvas canvas = resized_source(source, fitted, filter, match);
      resize(canvas, {tile, tile}, filter, match);
      return canvas;
    };
    view = OneView(first, true);
  }
  view.with_tokens(read_outside(config, "image_seq_len", "processor", 169));
  return {.frame = view.recipe(read_tower_patch(config)), .side_outputs = smolvlm_mask};
}

}  // namespace

std::vector<VideoSpec> frames_alone_specs() {
  const std::vector<Output> plain{{kVideoPixels, Form::tiles}};
  const Output as_images{"pixel_values", Form::tiles};
  return {{"SmolVLM",
           {"smolvlm"},
           {R"({"resample": 1, "max_image_size": {"longest_edge": 364}})", kHalfStatistics},
           {{"smolvlm", "SmolVLM2-256M and -500M",
             R"({"size": {"longest_edge": 2048}, "max_image_size": {"longest_edge": 512},
             "fps": 1, "num_frames": 64, "image_seq_len": 64, "patch_size": 16})"}},
           read_smolvlm_clips,
           read_smolvlm_sampler,
           {as_images, {"pixel_attention_mask", Form::masks}},
           "",
           Pads::if_do_pad},
          {"InternVL",
           {"internvl"},
           {R"({"initial_shift": true})", kSquare384, kClipStatistics},
           {},
           read_internvl_clips,
           read_internvl_sampler},
          {"LlavaOnevision",
           {"llava_onevision", "videoprism"},
           {kSquare384, kClipStatistics},
           {},
           read_onevision_clips,
           read_even_sampler},
          {"LlavaNextVideo",
           {"llava_next_video"},
           {kCrop224, kClipStatistics},
           {},
           read_next_video_clips,
           read_even_sampler},
          {"VideoLlava", {"video_llava"}, {kCrop224, kClipStatistics}, {}, read_video_llava_clips, read_even_sampler},
          {"InstructBlipVideo",
           {"instructblip", "instructblipvideo"},
           {kSquare384, kClipStatistics},
           {},
           read_instruct_blip_clips,
           read_even_sampler,
           {as_images}},
          {"PerceptionLM",
           {"perception_lm"},
           {R"({"size": {"height": 448, "width": 448}, "resample": 3})", kHalfStatistics},
           {},
           read_perception_clips,
           read_even_sampler},
          {"VideoMAE",
           {"videomae"},
           {kBilinear, kCrop224, kHalfStatistics},
           {},
           read_videomae_clips,
           read_even_sampler,
           plain,
           "pixel_values"},
          {"Timesformer",
           {"timesformer"},
           {kBilinear, kCrop224, kImageNetStatistics},
           {},
           kReadCrops,
           read_even_sampler,
           plain,
           "pixel_values"},
          {"Vivit",
           {"vivit"},
           {R"({"size": {"shortest_edge": 256}, "rescale_factor": 0.00784313725490196})", kBilinear, kCrop224,
            kHalfStatistics},
           {},
           read_vivit_clips,
           read_even_sampler,
           plain,
           "pixel_values"},
          {"VJEPA2",
           {"vjepa2"},
           {R"({"crop_size": 256, "do_center_crop": true, "size_follows_crop": true})", kBilinear, kImageNetStatistics},
           {{"vjepa2", "V-JEPA 2 at 256", R"({"patch_size": 16})"}},
           read_vjepa_clips,
           read_even_sampler},
          {"Videomt",
           {"videomt"},
           {R"({"size": {"height": 640, "width": 640}})", kBilinear, kImageNetStatistics},
           {},
           kReadSquares,
           read_even_sampler},
          {"Sam2Video",
           {"sam2_video"},
           {R"({"size": {"height": 1024, "width": 1024}})", kBilinear, kImageNetStatistics},
           {},
           read_sam2_clips,
           read_even_sampler,
           {{"original_sizes", Form::shapes}, {"reshaped_input_sizes", Form::tuples}, plain[0]}},
          {"PeVideo",
           {"pe_audio_video", "pe_video"},
           {R"({"do_resize": false, "do_rescale": false, "do_normalize": false})", kBilinear},
           {},
           read_pe_clips,
           read_pe_sampler,
           {plain[0], {"padding_mask_videos"}},
           "",
           Pads::always}};
}

}  // namespace tilefeed::detail
