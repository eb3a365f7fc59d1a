// Gemma 4 and Molmo: each frame is a block of patch rows, as an image of the same model is, and the clips' are joined.
#include <fmt/core.h>

#include "models/float_steps.hpp"
#include "models/video/samplers.hpp"

namespace tilefeed::detail {
namespace {

/// The column and row of each patch of each frame, and -1 for padding.
SideOutput frame_positions(std::span<const ClipInfo> clips, int most_patches) {
  SideOutput output{.name = "video_position_ids", .shape = {0, most_patches, 2}, .values = {}};
  for (const ClipInfo& clip : clips) {
    std::vector<std::int64_t> frame;
    for (int row = 0; row < clip.rows; ++row) {
      for (int col = 0; col < clip.cols; ++col) frame.insert(frame.end(), {col, row});
    }
    output.shape[1] = std::max(most_patches, clip.rows * clip.cols);  // Frames that are not resized may have more.
    frame.resize(2 * output.shape[1], -1);
    for (int step = 0; step < clip.steps; ++step) output.values.insert(output.values.end(), frame.begin(), frame.end());
    output.shape[0] += clip.steps;
  }
  return output;
}

template <bool kUnified>
ClipRule read_gemma_clips(Config& config) {
  ClipRule rule{.frame = read_frame_as(kUnified ? "Gemma4Unified" : "Gemma4", config), .is_joined = true};
  rule.side_outputs = [most = rule.frame.tensors.front().batching.max_patches](std::span<const ClipInfo> clips, bool) {
    return std::vector{
        frame_positions(clips, most),
        per_clip("num_frames_per_video", clips, [](const ClipInfo& clip) { return clip.steps; }),
        per_clip("num_soft_tokens_per_video", clips, [](const ClipInfo& clip) { return clip.tokens / clip.steps; })};
  };
  return rule;
}

/// For each token, the patches that it pools, counted through the clip. Those that overhang a frame are -1.
std::vector<SideOutput> pooling(int side, Size pool, std::span<const ClipInfo> clips, bool /*padded*/) {
  const Size tokens{ceil_div(side, pool.width), ceil_div(side, pool.height)};
  const int each = pool.width * pool.height;
  SideOutput indices{.name = "video_token_pooling", .shape = {}, .values = {}};
  for (const ClipInfo& clip : clips) {
    for (std::int64_t frame = 0; frame < clip.steps; ++frame) {
      for (int token = 0; token < tokens.width * tokens.height; ++token) {
        for (int i = 0; i < each; ++i) {
          const int x = token % tokens.width * pool.width + i % pool.width - (tokens.width * pool.width - side) / 2;
          const int y = token / tokens.width * pool.height + i / pool.width - (tokens.height * pool.height - side) / 2;
          indices.values.push_back(std::min(x, y) < 0 || std::max(x, y) >= side ? -1 : (frame * side + y) * side + x);
        }
      }
    }
  }
  indices.shape = {std::ssize(indices.values) / each, each};
  return {indices, per_clip("video_grids", clips, [tokens](const ClipInfo& clip) {
            return std::array{clip.steps, tokens.height, tokens.width};
          })};
}

ClipRule read_molmo_clips(Config& config) {
  const Size size = config.extent("size");
  const int patch = config.integer("patch_size", 1, kMaxPatch);
  if (size.width != size.height || size.width % patch != 0 || size.width > kMaxPatch) {
    config.reject("size", fmt::format("it must be a square of whole patches, of {} at most", kMaxPatch));
  }
  const Size pool{config.integer("pooling_size.1", 1, kMaxMerge), config.integer("pooling_size.0", 1, kMaxMerge)};
  const int side = size.width / patch;
  const TorchStep step(config, TorchResize{.filter = config.filter(), .antialias = false}, Floats{});
  const auto geometry = [=](Size source, Match) {
    return one_tile(step.of(source, size), std::int64_t{ceil_div(side, pool.width)} * ceil_div(side, pool.height));
  };
  return {.frame = {.tensors = {{.geometry = geometry, .order = {.patch = patch, .interleaved = true}}},
                    .patch_size = patch},
          .is_joined = true,
          .side_outputs = std::bind_front(pooling, side, pool)};
}

}  // namespace

std::vector<VideoSpec> frame_rows_specs() {
  constexpr std::string_view kGemma =
      R"({"resample": 3, "image_mean": 0.0, "image_std": 1.0, "patch_size": 16, "max_soft_tokens": 70,
      "pooling_kernel_size": 3, "do_sample_frames": true, "num_frames": 32})";
  constexpr std::string_view kMolmo =
      R"({"size": {"height": 378, "width": 378}, "resample": 2, "patch_size": 14, "pooling_size": [3, 3],
      "do_sample_frames": true, "num_frames": 64, "max_fps": 2})";
  const std::vector<Output> gemma{{kVideoPixels, Form::tiles},
                                  {"video_position_ids"},
                                  {"num_frames_per_video", Form::numbers},
                                  {"num_soft_tokens_per_video", Form::numbers}};
  const std::vector<Output> molmo{gemma[0], {"video_token_pooling"}, {"video_grids"}};
  return {{"Gemma4", {"gemma4"}, {kGemma}, {{"gemma4", "Gemma 4"}}, read_gemma_clips<false>, read_even_sampler, gemma},
          {"Gemma4Unified", {"gemma4_unified"}, {kGemma}, {}, read_gemma_clips<true>, read_even_sampler, gemma},
          {"EmbeddingGemma2",
           {"embedding_gemma2"},
           {R"({"num_frames": null, "fps": 1, "max_frames": 32, "overflow_strategy": "uniform"})", kGemma},
           {},
           read_gemma_clips<false>,
           read_embedding_gemma_sampler,
           gemma},
          {"Molmo2",
           {"molmo2"},
           {R"({"do_rescale": false, "do_normalize": false})", kMolmo, kHalfStatistics},
           {},
           read_molmo_clips,
           read_molmo2_sampler,
           molmo},
          {"Molmo3",
           {"molmo3"},
           {R"({"num_frames": 128})", kMolmo, kHalfStatistics},
           {},
           read_molmo_clips,
           read_molmo3_sampler,
           molmo}};
}

}  // namespace tilefeed::detail
