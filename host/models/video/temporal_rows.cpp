// Qwen2-VL and the classes that follow it: a row for each patch of each step, and each clip's grid of patches.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/glm5_budget.hpp"
#include "models/video/samplers.hpp"

namespace tilefeed::detail {
namespace {

constexpr std::string_view kPatches14 =
    R"({"resample": 3, "patch_size": 14, "merge_size": 2, "temporal_patch_size": 2})";
constexpr std::string_view kPatches16 =
    R"({"resample": 3, "patch_size": 16, "merge_size": 2, "temporal_patch_size": 2})";
constexpr std::string_view kQwenSampling =
    R"({"do_sample_frames": true, "fps": 2, "min_frames": 4, "max_frames": 768})";
constexpr std::string_view kQwen3Size =
    R"({"size": {"shortest_edge": 131072, "longest_edge": 786432}, "cap_pixels_per_frame": false, "max_video_tokens": 768})";
constexpr std::string_view kGlm =
    R"({"size": {"shortest_edge": 12544, "longest_edge": 47040000}, "do_sample_frames": true, "fps": 2, "max_duration": 300})";

std::vector<SideOutput> grids(std::span<const ClipInfo> clips, bool /*padded*/) { return {video_grids(clips)}; }

ClipRule joined(RecipeData frame) { return {.frame = std::move(frame), .is_joined = true, .side_outputs = grids}; }

/// For a class whose size follows from a frame's and from their number. `fit` is empty if `do_resize` is off.
ClipRule sized_by_length(const Config& config, PatchRows rows, std::function<Fitted(Size, int frames)> fit) {
  if (!fit) return joined(rows.recipe());
  rows.filter = config.filter();
  ClipRule rule = joined(rows.recipe());
  rule.geometry = [rows, fit = std::move(fit)](Size source, int frames) {
    PatchRows sized = rows;
    sized.fit = [&](Size size) { return fit(size, frames); };
    return sized.recipe().tensors.front().geometry(source, Match::torchvision);
  };
  return rule;
}

int as_area(double pixels) {
  if (pixels > kMaxArea) refuse("its budget is {:.0f} pixels; the most is {}", pixels, kMaxArea);
  return static_cast<int>(pixels);
}

/// `max_video_tokens`, if `cap_pixels_per_frame` is on, and otherwise 0.
double read_cap(const Config& config) {
  return config.flag("cap_pixels_per_frame") ? config.integer("max_video_tokens", 1, kMaxArea) : 0;
}

ClipRule read_qwen2_clips(Config& config) {
  const PatchRows rows = read_patch_rows(config, PatchOrder::blocks);
  const std::optional<AreaBounds> area = read_area(config, {128 * 28 * 28, 768 * 28 * 28});
  if (!area) return joined(rows.recipe());
  return sized_by_length(
      config, rows,
      [bounds = *area, block = rows.block(), step = rows.order.copies, cap = read_cap(config)](Size source,
                                                                                               int frames) {
        AreaStep own{block, bounds};
        if (cap != 0) {
          const double share = std::floor(std::trunc(cap * block * block * 0.9) * step / frames);
          own.area.most = as_area(std::max(std::min<double>(bounds.most, share), std::trunc(bounds.least * 1.05)));
        }
        return Fitted{own.fit(within_aspect_ratio(sides_of(source)))};
      });
}

/// The bounds on the area count all the frames. `cap` is Qwen3-VL's, in tokens for each frame, or 0.
ClipRule read_whole_clip_clips(const Config& config, const PatchRows& rows, int block, double cap = 0) {
  const std::optional<AreaBounds> area = read_edges_as_area(config);
  if (!area) return joined(rows.recipe());
  // transformers before 5.26 leaves the repeats of the last frame out of the budget.
  const bool counts_repeats = !config.flag_or("budget_before_5_26", false);
  return sized_by_length(config, rows, [=, bounds = *area, step = rows.order.copies](Size source, int frames) {
    if (frames < step) refuse("it needs at least {} frames", step);
    AreaStep own{.block = block, .area = bounds, .frames = counts_repeats ? round_up(frames, step) : frames};
    if (!counts_repeats) own.rounded_frames = static_cast<int>(std::nearbyint(1.0 * frames / step)) * step;
    if (cap != 0) {
      const auto share = bounds.most / frames;  // Rounded down, as the stock class does.
      const double each = std::max(std::min<double>(cap * block * block, share), std::trunc(bounds.least * 1.05));
      own.area.most = as_area(each * frames);
    }
    return Fitted{own.fit(at_least_a_block(sides_of(source), block))};
  });
}

ClipRule read_qwen3_clips(Config& config) {
  const PatchRows rows = read_patch_rows(config, PatchOrder::blocks);
  return read_whole_clip_clips(config, rows, rows.block(), read_cap(config));
}

ClipRule read_glm_clips(Config& config) {
  const PatchRows rows = read_patch_rows(config, PatchOrder::blocks);
  return read_whole_clip_clips(config, rows, rows.block());
}

ClipRule read_glmga_clips(Config& config) {
  const PatchRows rows = read_patch_rows(config, PatchOrder::blocks);
  return read_whole_clip_clips(config, rows, read_expanded_block(config, rows));
}

ClipRule read_cosmos_clips(Config& config) {
  PatchRows rows = read_patch_rows(config, PatchOrder::blocks);
  rows.order.interleaved = true;
  return read_whole_clip_clips(config, rows, rows.block());
}

ClipRule read_glm5_clips(Config& config) {
  const PatchRows rows = read_patch_rows(config, PatchOrder::blocks);
  if (!config.flag("do_resize")) return joined(rows.recipe());
  return sized_by_length(
      config, rows,
      [of_image = read_glm5_budget(config, rows), step = 1.0 * rows.order.copies](Size source, int frames) {
        return Glm5Budget{of_image.block, of_image.least_pixels * step, of_image.most_pixels * step, 1.0 * frames,
                          std::max(1.0, std::nearbyint(frames / step)) * step}(source);
      });
}

/// The most rows of blocks that keep the shape, within a budget for the clip and another for each frame. Each row costs
/// one token more than its blocks.
Fitted fit_hunyuan(std::int64_t block, std::int64_t clip_pixels, std::int64_t frame_pixels, Size source, int frames) {
  within_aspect_ratio(sides_of(source));
  const std::int64_t width = source.width;
  const std::int64_t height = source.height;
  for (std::int64_t rows = std::max<std::int64_t>(1, height / block); rows > 0; --rows) {
    const std::int64_t least = rows == 1 ? 1 : std::max<std::int64_t>(1, width * rows / height);
    const std::int64_t by_shape = std::max<std::int64_t>(1, std::min(width / block, (width * (rows + 1) - 1) / height));
    const std::int64_t cols = std::min(
        {by_shape, clip_pixels / (block * block) / (frames * rows) - 1, frame_pixels / (block * block * rows)});
    if (cols >= least) return {{static_cast<int>(cols * block), static_cast<int>(rows * block)}};
  }
  return {{static_cast<int>(block), static_cast<int>(block)}};
}

ClipRule read_hunyuan_clips(Config& config) {
  PatchRows rows = read_patch_rows(config, PatchOrder::rows);
  rows.multiple = rows.block();
  rows.tokens = [merge = rows.merge](Size patches) {
    return std::int64_t{patches.height / merge} * (patches.width / merge + 1);
  };
  if (!config.flag("do_resize")) return joined(rows.recipe());
  return sized_by_length(config, rows,
                         std::bind_front(fit_hunyuan, rows.block(), config.integer("size.longest_edge", 1, kMaxArea),
                                         config.integer("max_image_size.longest_edge", 1, kMaxArea)));
}

ClipRule read_ovis_clips(Config& config) { return joined(read_frame_as("Ovis2_5", config)); }

ClipRule read_muse_clips(Config& config) {
  config.impose(fmt::format(R"({{"max_image_tokens": {}}})", config.integer("max_video_frame_tokens", 1, kMaxArea)));
  return joined(read_frame_as("MuseGlimmer", config));
}

/// Gives each run of `most` steps a row of its own in the grid.
std::vector<SideOutput> chunked_grids(int most, std::span<const ClipInfo> clips, bool /*padded*/) {
  std::vector<ClipInfo> chunks;
  for (const ClipInfo& clip : clips) {
    for (int done = 0; done < clip.steps; done += most)
      chunks.push_back({.steps = std::min(most, clip.steps - done), .rows = clip.rows, .cols = clip.cols});
  }
  return {video_grids(chunks),
          per_clip("num_chunks_per_video", clips, [most](const ClipInfo& clip) { return ceil_div(clip.steps, most); })};
}

/// Its tower pools the frames of a chunk, so each chunk has the tokens of one frame.
ClipRule read_kimi_clips(Config& config) {
  ClipRule rule = joined(read_frame_as("Kimi_K25", config));
  const int chunk = config.integer("temporal_patch_size");
  rule.side_outputs = std::bind_front(chunked_grids, chunk);
  rule.tokens = [chunk](const ClipInfo& clip, std::int64_t each) { return each * ceil_div(clip.steps, chunk); };
  return rule;
}

ClipRule read_minimax_clips(Config& config) {
  PatchRows rows = read_patch_rows(config, PatchOrder::blocks);
  if (config.flag("do_resize")) {
    rows.fit_to({config.integer("min_pixels", 1, kMaxArea), config.integer("max_pixels", 1, kMaxArea)});
    rows.filter = config.filter();
  }
  ClipRule rule = joined(rows.recipe());
  rule.side_outputs = std::bind_front(chunked_grids, config.is_set("vision_segment_max_frames")
                                                         ? config.integer("vision_segment_max_frames")
                                                         : kMaxSide);
  return rule;
}

}  // namespace

std::vector<VideoSpec> temporal_rows_specs() {
  const std::vector<Output> plain{{kVideoPixels, Form::tiles}, {"video_grid_thw"}};
  const std::vector<Output> chunked{plain[0], plain[1], {"num_chunks_per_video", Form::numbers}};
  constexpr std::string_view kQwen2Area = R"({"min_pixels": 3136, "max_pixels": 12845056})";
  constexpr std::string_view kQwen3Area = R"({"size": {"shortest_edge": 4096, "longest_edge": 25165824}})";
  constexpr std::string_view kSingleFrames = R"({"temporal_patch_size": 1})";
  return {
      {"Qwen2VL",
       {"exaone4_5", "hyperclovax_vision_v2", "llava_onevision1_5", "qwen2_5_omni", "qwen2_5_vl", "qwen2_vl",
        "qwen3_omni_moe"},
       {R"({"min_frames": 4, "max_frames": 768, "cap_pixels_per_frame": false, "max_video_tokens": 128000})",
        kPatches14, kClipStatistics},
       {{"qwen2-vl", "Qwen2-VL", kQwen2Area}, {"qwen2.5-vl", "Qwen2.5-VL", kQwen2Area}},
       read_qwen2_clips,
       read_qwen2_sampler,
       plain},
      {"Qwen3VL",
       {"cosmos3_omni", "dots3_note", "lfm3_vl", "qwen3_5", "qwen3_5_moe", "qwen3_vl", "qwen3_vl_moe", "qwen4",
        "qwen4_exp", "qwen4_moe"},
       {kQwen3Size, kQwenSampling, kPatches16, kHalfStatistics},
       {{"qwen3-vl", "Qwen3-VL", kQwen3Area}},
       read_qwen3_clips,
       read_qwen3_sampler,
       plain},
      {"CohereCompass",
       {"cohere_compass"},
       {kQwen3Size, kQwenSampling, kPatches16, kHalfStatistics},
       {},
       read_qwen3_clips,
       read_qwen3_sampler,
       plain},
      {"Cosmos3Edge",
       {"cosmos3_edge"},
       {R"({"size": {"shortest_edge": 4096, "longest_edge": 25165824}})", kSingleFrames, kQwenSampling, kPatches16,
        kHalfStatistics},
       {},
       read_cosmos_clips,
       read_qwen3_sampler,
       plain},
      {"HYV4VL",
       {"hy_v4_vl"},
       {R"({"size": {"shortest_edge": 4096, "longest_edge": 33554432}, "max_image_size": {"longest_edge": 1048576},
            "fps": 2, "min_frames": 2, "max_frames": 1024})",
        kSingleFrames, kPatches16, kHalfStatistics},
       {},
       read_hunyuan_clips,
       read_qwen3_sampler,
       plain},
      {"Glm4v",
       {"glm4v"},
       {kGlm, kPatches14, kClipStatistics},
       {{"glm-4v", "Glm4vVideoProcessor's defaults"}},
       read_glm_clips,
       read_glm4v_sampler,
       plain},
      {"Glm46V", {"glm46v"}, {kGlm, kPatches14, kClipStatistics}, {}, read_glm_clips, read_glm46v_sampler, plain},
      {"Glmga",
       {"glmga"},
       {R"({"size": {"shortest_edge": 12544, "longest_edge": 87478720}, "patch_expand_factor": 1, "max_frames": 640})",
        kGlm, kPatches14, kClipStatistics},
       {},
       read_glmga_clips,
       read_glmga_sampler,
       plain},
      {"Glm5Next",
       {"glm5_next"},
       {R"({"patch_expand_factor": 1, "max_frames": 2048, "max_duration": 0, "min_image_tokens": 16, "max_image_tokens": 240000})",
        kGlm, kPatches14, kClipStatistics},
       {},
       read_glm5_clips,
       read_glm5_sampler,
       plain},
      {"Ovis2_5",
       {"ovis2_5"},
       {R"({"size": {"shortest_edge": 200704, "longest_edge": 2408448}, "resample": 2})", kSingleFrames, kPatches16,
        kHalfStatistics},
       {},
       read_ovis_clips,
       read_even_sampler,
       plain},
      {"MuseGlimmer",
       {"muse_glimmer", "muse_spark"},
       {R"({"resample": 1, "max_video_frame_tokens": 144, "do_sample_frames": true, "num_frames": 96, "fps": 2})",
        kPatches14, kHalfStatistics},
       {},
       read_muse_clips,
       read_muse_sampler,
       plain},
      {"Kimi_K25",
       {"kimi_k25"},
       {R"({"size": {"max_height": 512, "max_width": 512}, "temporal_patch_size": 4, "max_patches": 4096, "do_sample_frames": true, "fps": 2})",
        kPatches14, kHalfStatistics},
       {},
       read_kimi_clips,
       read_even_sampler,
       chunked},
      {"MiniMaxM3VL",
       {"minimax_m3_vl"},
       {R"({"min_pixels": 3136, "max_pixels": 602112, "fps": 1, "vision_segment_max_frames": 4})", kPatches14,
        kClipStatistics},
       {},
       read_minimax_clips,
       read_even_sampler,
       chunked}};
}

}  // namespace tilefeed::detail
