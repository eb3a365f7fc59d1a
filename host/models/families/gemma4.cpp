// Gemma 4: the largest size in whole blocks of pooled patches that is within a budget of tokens.
#include <algorithm>
#include <cmath>

#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

constexpr std::array kBudgets{70, 140, 280, 560, 1120};
constexpr int kMaxPooling = 32;
constexpr int kMaxBlock = 8192;

/// `block` is the side of the square that becomes one token.
Size fit_tokens(Size source, int block, int tokens) {
  const double width = source.width;
  const double height = source.height;
  const double factor = std::sqrt(1.0 * tokens * block * block / (height * width));
  const double cols = std::floor(factor * width / block);
  const double rows = std::floor(factor * height / block);
  if (rows == 0) return {std::min(source.width / source.height, tokens) * block, block};
  if (cols == 0) return {block, std::min(source.height / source.width, tokens) * block};
  return {static_cast<int>(cols) * block, static_cast<int>(rows) * block};
}

/// The column and row of each patch, and -1 for padding.
SideOutput positions(const PlanData& plan) {
  const int patch = plan.recipe.data().patch_size;
  SideOutput output{.name = "image_position_ids", .shape = {}, .values = {}};
  for (const ImageInfo& image : plan.images) {
    const std::size_t start = output.values.size();
    for (int row = 0; row < image.tile.height / patch; ++row) {
      for (int col = 0; col < image.tile.width / patch; ++col) output.values.insert(output.values.end(), {col, row});
    }
    if (plan.padded) output.values.resize(start + 2 * plan.tensors.front().shape[1], -1);
  }
  output.shape = {std::ssize(output.values) / 2, 2};
  if (plan.padded) output.shape = {std::ssize(plan.images), plan.tensors.front().shape[1], 2};
  return output;
}

std::vector<SideOutput> gemma4_side_outputs(const PlanData& plan) {
  return {positions(plan),
          per_image("num_soft_tokens_per_image", plan, [](const ImageInfo& image) { return image.tokens; })};
}

/// The unified model has no tower to pool patches, so its patch is a whole block.
template <bool kUnified>
RecipeData read_gemma4(Config& config) {
  const int tokens = config.integer("max_soft_tokens");
  if (std::ranges::count(kBudgets, tokens) == 0)
    config.reject("max_soft_tokens", "it must be 70, 140, 280, 560 or 1120");
  const int pooling = config.integer("pooling_kernel_size", 1, kMaxPooling);
  const int block = config.integer("patch_size", 1, std::min(kMaxPatch, kMaxBlock / pooling)) * pooling;
  const int patch = kUnified ? block : block / pooling;
  const int patches_per_token = kUnified ? 1 : pooling * pooling;
  const bool resizes = config.flag("do_resize");
  const auto geometry = [=, filter = resizes ? config.filter() : Filter{}](Size source, Match match) {
    const Size size = resizes ? fit_tokens(source, block, tokens) : source;
    if (size.width % patch != 0 || size.height % patch != 0) {
      lack("with do_resize off, each side must be a multiple of {}", patch);
    }
    Canvas canvas = resized_source(source, size, filter, match);
    if (match == Match::torchvision && filter == Filter::nearest) {
      // The class calls torchvision itself, which takes 0 for its older kind of nearest.
      for (Pass& pass : canvas.passes) pass.arithmetic = Arithmetic::torch_floor;
    }
    return one_tile(canvas, squares_in(size, patch) / patches_per_token);
  };
  const Batching batching{.padding = Padding::patches, .max_patches = tokens * patches_per_token, .ragged = true};
  return {.tensors = {{.geometry = geometry, .order = {.patch = patch, .interleaved = true}, .batching = batching}},
          .side_outputs = gemma4_side_outputs,
          .patch_size = patch};
}

}  // namespace

std::vector<ModelSpec> gemma4_specs() {
  const ModelSpec gemma4{
      .classes = {"Gemma4"},
      .model_types = {{"gemma4"}, {"embedding_gemma2"}},
      .summary = "The largest size in whole blocks of patches within a budget of tokens",
      .defaults = {R"({"resample": 3, "do_normalize": false, "image_mean": 0.0, "image_std": 1.0, "patch_size": 16,
                       "max_soft_tokens": 280, "pooling_kernel_size": 3})"},
      .presets = {{"gemma4", "Gemma 4"}},
      .read = read_gemma4<false>,
      .float_images = {.with_pillow = false},
      .stock = {.outputs = {{"pixel_values"}, {"image_position_ids"}, {"num_soft_tokens_per_image", Form::numbers}},
                .pads = Pads::always}};
  ModelSpec unified = gemma4;
  unified.classes = {"Gemma4Unified"};
  unified.model_types = {{"gemma4_unified"}};
  unified.summary = "As Gemma4, but each block is one patch";
  unified.presets = {};
  unified.read = read_gemma4<true>;
  unified.only_torchvision = true;
  return {gemma4, unified};
}

}  // namespace tilefeed::detail
