// Qwen2-VL and the classes that follow it: resize to whole blocks of patches within bounds on the area, then rows of
// patches, block by block.
#include <cmath>

#include "models/patch_rows.hpp"

namespace tilefeed::detail {
namespace {

constexpr AreaBounds kQwenArea{56 * 56, 28 * 28 * 1280};
constexpr std::string_view kQwenPatches =
    R"({"resample": 3, "patch_size": 14, "merge_size": 2, "temporal_patch_size": 2})";
constexpr std::string_view kQwen3Settings =
    R"({"size": {"shortest_edge": 65536, "longest_edge": 16777216}, "patch_size": 16,
        "image_mean": 0.5, "image_std": 0.5})";
constexpr std::string_view kQwen2VlSummary = "Whole blocks of patches, within bounds on the area";

RecipeData read_blocks(const Config& config, std::optional<AreaBounds> area) {
  PatchRows rows = read_patch_rows(config, PatchOrder::blocks);
  if (area) {
    rows.fit_to(*area);
    rows.filter = config.filter();
  }
  return rows.recipe();
}

RecipeData read_qwen(Config& config) { return read_blocks(config, read_area(config, kQwenArea)); }

RecipeData read_ernie(Config& config) { return read_blocks(config, read_edges_as_area(config)); }

RecipeData read_video_llama(Config& config) {
  RecipeData recipe = read_qwen(config);
  recipe.side_outputs = [grids = recipe.side_outputs, merge = recipe.tensors[0].order.merge](const PlanData& plan) {
    std::vector<SideOutput> outputs = grids(plan);
    outputs.push_back(per_image("image_merge_sizes", plan, [merge](const ImageInfo&) { return merge; }));
    return outputs;
  };
  return recipe;
}

RecipeData read_minimax(Config& config) {
  // The class takes the list [672, 672] to mean its default bounds.
  if (config.is_set("size") && !config.is_set("size.height")) {
    const SizeDict size = config.size("size", BareSize::shortest_edge, kMaxArea);
    if (size.width == 672 && size.height == 672) config.impose(R"({"size": null})");
  }
  return read_blocks(config, read_area(config, {56 * 56, 672 * 672}));
}

/// Enlarges an image until it is one block across, or else shortens one that is too long.
Sides ovis_sides(Sides sides, double block) {
  const double shorter = sides.shorter();
  const bool is_small = shorter < block;
  const double across = is_small ? block : shorter;
  const double along = is_small ? std::nearbyint(block / shorter * sides.longer())
                                : std::fmin(sides.longer(), kMaxAspectRatio * shorter);
  return sides.height < sides.width ? Sides{along, across} : Sides{across, along};
}

RecipeData read_ovis(Config& config) {
  PatchRows rows = read_patch_rows(config, PatchOrder::blocks);
  if (const auto area = read_edges_as_area(config)) {
    rows.fit = [step = AreaStep{.block = rows.block(), .area = *area, .least_blocks = 0}](Size source) {
      return Fitted{step.fit(ovis_sides(sides_of(source), step.block))};
    };
    rows.filter = config.filter();
  }
  return rows.recipe();
}

}  // namespace

std::vector<ModelSpec> qwen2_vl_specs() {
  return {{.classes = {"Qwen2VL", "Qwen2_5_VL"},
           .model_types = {{"colqwen2"},
                           {"cosmos3_omni"},
                           {"dots3_note"},
                           {"exaone4_5"},
                           {"hyperclovax_vision_v2"},
                           {"lfm3_vl"},
                           {"llava_onevision1_5"},
                           {"qwen2_5_omni"},
                           {"qwen2_5_vl"},
                           {"qwen2_vl"},
                           {"qwen3_5"},
                           {"qwen3_5_moe"},
                           {"qwen3_omni_moe"},
                           {"qwen3_vl"},
                           {"qwen4"},
                           {"qwen4_exp"},
                           {"qwen4_moe"}},
           .summary = kQwen2VlSummary,
           .defaults = {kQwenPatches, kClipStatistics},
           .presets = {{"qwen2-vl", "Qwen2-VL", R"({"max_pixels": 12845056})"},
                       {"qwen2.5-vl", "Qwen2.5-VL", R"({"max_pixels": 12845056})"},
                       {"qwen3-vl", "Qwen3-VL", kQwen3Settings},
                       {"qwen3.5", "Qwen3.5", kQwen3Settings},
                       {"colqwen2", "ColQwen2", R"({"max_pixels": 602112})"},
                       {"dots-ocr", "dots.ocr", R"({"max_pixels": 11289600, "temporal_patch_size": 1})"},
                       {"mineru2.5", "MinerU 2.5", R"({"max_pixels": 1605632})"}},
           .read = read_qwen,
           .stock = patch_rows_stock()},
          {.classes = {"CohereCompass"},
           .model_types = {{"cohere_compass"}},
           .summary = kQwen2VlSummary,
           .defaults = {kQwenPatches, kClipStatistics},
           .read = read_qwen,
           .stock = patch_rows_stock()},
          {.classes = {"Ernie4_5_VLMoe", "Ernie4_5_VL_Moe"},
           .model_types = {{"ernie4_5_vl_moe"}},
           .summary = kQwen2VlSummary,
           .defaults = {R"({"size": {"shortest_edge": 3136, "longest_edge": 4842768}, "temporal_patch_size": 1})",
                        kQwenPatches, kClipStatistics},
           .read = read_ernie,
           .stock = patch_rows_stock()},
          {.classes = {"MiniMaxM3VL"},
           .model_types = {{"minimax_m3_vl"}},
           .summary = kQwen2VlSummary,
           .defaults = {kQwenPatches, kClipStatistics},
           .read = read_minimax,
           .only_torchvision = true,
           .stock = patch_rows_stock(true)},
          {.classes = {"Ovis2_5"},
           .model_types = {{"ovis2_5"}},
           .summary = kQwen2VlSummary,
           .defaults = {R"({"size": {"shortest_edge": 200704, "longest_edge": 2408448}, "resample": 2, "patch_size": 16,
                        "merge_size": 2, "temporal_patch_size": 1})",
                        kHalfStatistics},
           .read = read_ovis,
           .stock = patch_rows_stock()},
          {.classes = {"VideoLlama3"},
           .model_types = {{"video_llama_3"}},
           .summary = kQwen2VlSummary,
           .defaults = {R"({"merge_size": 1, "temporal_patch_size": 1})", kQwenPatches, kHalfStatistics},
           .read = read_video_llama,
           .stock = {.outputs = {{"pixel_values"}, {"image_grid_thw"}, {"image_merge_sizes"}}, .keeps_bytes = false}}};
}

}  // namespace tilefeed::detail
