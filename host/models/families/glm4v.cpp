// GLM-4V and the classes that follow it: Qwen2-VL's blocks of patches, with other rules for the size.
#include <algorithm>
#include <cmath>

#include "models/patch_rows.hpp"
#include "models/resize_step.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kGlmImageAspectRatio = 4;
constexpr std::string_view kGlmSize = R"({"size": {"shortest_edge": 12544, "longest_edge": 11760000}})";
constexpr std::string_view kGlmPatches =
    R"({"resample": 3, "patch_size": 14, "merge_size": 2, "temporal_patch_size": 2})";
constexpr std::string_view kGlm4vSummary = "Whole blocks of patches, within bounds on the area of all frames";

PatchRows read_frames(const Config& config, bool expands) {
  PatchRows rows = read_patch_rows(config, PatchOrder::blocks);
  if (const auto area = read_edges_as_area(config)) {
    const AreaStep step{.block = expands ? read_expanded_block(config, rows) : rows.block(),
                        .area = *area,
                        .frames = rows.order.copies};
    rows.fit = [step](Size source) { return Fitted{step.fit(at_least_a_block(sides_of(source), step.block))}; };
    rows.filter = config.filter();
  }
  return rows;
}

RecipeData read_glm(Config& config) { return read_frames(config, false).recipe(); }

RecipeData read_glmga(Config& config) { return read_frames(config, true).recipe(); }

RecipeData read_cosmos(Config& config) {
  PatchRows rows = read_frames(config, false);
  rows.order.interleaved = true;
  return rows.recipe();
}

/// Scales the sides into the range of the bounds' square roots, and halves them.
Fitted fit_halved(int block, AreaBounds area, Size source) {
  if (std::min(source.width, source.height) < block) refuse("each side must be at least {}", block);
  const Sides sides = within_aspect_ratio(sides_of(source), kGlmImageAspectRatio);
  const double shortest = std::nearbyint(std::sqrt(area.least));
  const double longest = std::nearbyint(std::sqrt(area.most));
  double scale = sides.shorter() < shortest ? shortest / sides.shorter() : 1;
  if (sides.longer() * scale > longest) scale = longest / sides.longer();
  const auto halved = [&](double side) {
    return std::max(1.0, std::nearbyint(std::floor(side / 2) * scale / block)) * block;
  };
  const Sides half{halved(sides.width), halved(sides.height)};
  if (half.longer() <= longest) return {truncated(half.width, half.height)};
  const double beta = half.longer() / longest;
  const auto reduced = [&](double side) { return std::max(1.0, std::floor(side / beta / block)) * block; };
  return {truncated(reduced(half.width), reduced(half.height))};
}

RecipeData read_glm_image(Config& config) {
  PatchRows rows = read_patch_rows(config, PatchOrder::blocks);
  if (const auto area = read_area(config, {56 * 56, 28 * 28 * 1280})) {
    rows.fit = std::bind_front(fit_halved, rows.block(), *area);
    rows.filter = config.filter();
  }
  return rows.recipe();
}

}  // namespace

std::vector<ModelSpec> glm4v_specs() {
  return {{.classes = {"Glm4v"},
           .model_types = {{"glm4v"}},
           .summary = kGlm4vSummary,
           .defaults = {kGlmSize, kGlmPatches, kClipStatistics},
           .read = read_glm,
           .stock = patch_rows_stock()},
          {.classes = {"Glm46V"},
           .model_types = {{"glm46v"}},
           .summary = kGlm4vSummary,
           .defaults = {kGlmSize, kGlmPatches, kClipStatistics},
           .presets = {{"glm-ocr", "GLM-OCR", R"({"size": {"shortest_edge": 12544, "longest_edge": 9633792}})"}},
           .read = read_glm,
           .stock = patch_rows_stock()},
          {.classes = {"Glmga"},
           .model_types = {{"glmga"}},
           .summary = kGlm4vSummary,
           .defaults = {R"({"patch_expand_factor": 1})", kGlmSize, kGlmPatches, kClipStatistics},
           .read = read_glmga,
           .stock = patch_rows_stock()},
          {.classes = {"Cosmos3Edge"},
           .model_types = {{"cosmos3_edge"}},
           .summary = kGlm4vSummary,
           .defaults = {R"({"size": {"shortest_edge": 65536, "longest_edge": 16777216}, "resample": 3,
                            "patch_size": 16, "merge_size": 2, "temporal_patch_size": 1})",
                        kHalfStatistics},
           .read = read_cosmos,
           .stock = patch_rows_stock()},
          {.classes = {"GlmImage"},
           .model_types = {{"glm_image"}},
           .summary = "Fits the sides into a range and halves them, in whole blocks of patches",
           .defaults = {kGlmPatches, kClipStatistics},
           .read = read_glm_image,
           .stock = patch_rows_stock()}};
}

}  // namespace tilefeed::detail
