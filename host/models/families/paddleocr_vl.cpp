// PaddleOCR-VL and HunYuan-VL: Qwen2-VL's resize, and then the patches row by row.
#include <cmath>

#include "models/patch_rows.hpp"

namespace tilefeed::detail {
namespace {

constexpr std::string_view kHunYuanPatches =
    R"({"resample": 3, "patch_size": 16, "merge_size": 2, "temporal_patch_size": 1})";
constexpr std::string_view kPaddleocrVlSummary =
    "Whole blocks of patches, within bounds on the area; the patches row by row";

/// Enlarges an image until its height, and then its width, is one block.
Sides paddle_sides(Sides sides, double block) {
  if (sides.height < block) sides = {std::nearbyint(sides.width * block / sides.height), block};
  if (sides.width < block) sides = {block, std::nearbyint(sides.height * block / sides.width)};
  return within_aspect_ratio(sides);
}

RecipeData read_paddle(Config& config) {
  PatchRows rows = read_patch_rows(config, PatchOrder::rows);
  rows.flat_patches = false;
  if (const auto area = read_area(config, {384 * 384, 1536 * 1536})) {
    rows.fit = [step = AreaStep{rows.block(), *area}](Size source) {
      return Fitted{step.fit(paddle_sides(sides_of(source), step.block))};
    };
    rows.filter = config.filter();
  }
  return rows.recipe();
}

/// The filter is bicubic whatever `resample` says. A token stands for `pooled` x `pooled` blocks, one more ends each
/// row, and the image has `extra` beside those.
RecipeData read_rows_with_ends(Config& config, int pooled, int extra) {
  PatchRows rows = read_patch_rows(config, PatchOrder::rows);
  rows.multiple = rows.block();
  if (const auto area = read_area(config, {512 * 512, 2048 * 2048})) rows.fit_to(*area);
  rows.tokens = [side = rows.merge * pooled, extra](Size patches) {
    return std::int64_t{patches.height / side} * (patches.width / side + 1) + extra;
  };
  return rows.recipe();
}

RecipeData read_hunyuan(Config& config) {
  config.adopt("cat_extra_token", "processor.cat_extra_token");
  const int pooled = config.integer("spatial_patch_size", 1, kMaxMerge);
  return read_rows_with_ends(config, pooled, config.flag("cat_extra_token") ? 2 : 0);
}

RecipeData read_hy_v4(Config& config) { return read_rows_with_ends(config, 1, 0); }

}  // namespace

std::vector<ModelSpec> paddleocr_vl_specs() {
  return {
      {.classes = {"PaddleOCRVL"},
       .model_types = {{"paddleocr_vl"}},
       .summary = kPaddleocrVlSummary,
       .defaults = {R"({"resample": 3, "patch_size": 14, "merge_size": 2, "temporal_patch_size": 1})", kClipStatistics},
       .presets = {{"paddleocr-vl", "PaddleOCR-VL",
                    R"({"min_pixels": 147384, "max_pixels": 2822400, "image_mean": 0.5, "image_std": 0.5})"}},
       .read = read_paddle,
       .stock = patch_rows_stock()},
      {.classes = {"HunYuanVL"},
       .model_types = {{"hunyuan_vl"}},
       .summary = kPaddleocrVlSummary,
       .defaults = {R"({"spatial_patch_size": 1, "cat_extra_token": true})", kHunYuanPatches, kClipStatistics},
       .presets = {{"hunyuan-ocr", "HunyuanOCR 1.5", R"({"max_pixels": 16777216})"}},
       .read = read_hunyuan,
       .stock = patch_rows_stock()},
      {.classes = {"HYV4VL"},
       .model_types = {{"hy_v4_vl"}},
       .summary = kPaddleocrVlSummary,
       .defaults = {kHunYuanPatches, kClipStatistics},
       .read = read_hy_v4,
       .stock = patch_rows_stock()}};
}

}  // namespace tilefeed::detail
