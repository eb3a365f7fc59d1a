// Nemotron Omni: whole blocks of patches within a budget that depends on the batch, resized as floats.
#include <algorithm>
#include <cmath>

#include "models/float_steps.hpp"
#include "models/spec.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

struct PatchBudget {
  int patch = 0;
  int merge = 0;
  double least = 0;
  double most = 0;  ///< 0 for no limit.
  double model_length = 0;

  [[nodiscard]] double patches_for(std::size_t images) const {
    constexpr int kOtherTokens = 4;
    const double room = std::max((model_length - kOtherTokens) * merge * merge, least * static_cast<double>(images));
    return std::max(most == 0 ? room : std::min(room, most), least);
  }

  [[nodiscard]] Size target(Size source, double budget) const {
    double rows = std::nearbyint(static_cast<double>(source.height) / patch + 0.5);
    double cols = std::nearbyint(static_cast<double>(source.width) / patch + 0.5);
    const double reduction = std::min(std::sqrt(budget / (rows * cols)), 1.0);
    rows = std::floor(reduction * rows);
    cols = std::floor(reduction * cols);
    if (rows * cols == 0) refuse("it is too thin for a budget of {} patches", budget);
    if (budget > least && rows * cols < least) {
      const double enlargement = std::sqrt(least / (rows * cols));
      rows = std::ceil(enlargement * rows);
      cols = std::ceil(enlargement * cols);
    }
    const auto in_blocks = [&](double side, double other) {
      const double down = std::floor(side / merge) * merge;
      if (down == side) return side;
      return (down + merge) * other <= budget ? down + merge : std::max<double>(down, merge);
    };
    rows = in_blocks(rows, cols);
    return truncated(in_blocks(cols, rows) * patch, rows * patch);
  }
};

RecipeData read_nemotron(Config& config) {
  // The model's own code has other names for these.
  for (const auto& [key, older] : {std::pair{"image_mean", "norm_mean"}, std::pair{"image_std", "norm_std"}}) {
    if (!config.is_set(key)) config.adopt(key, older);
  }
  config.set_defaults(kClipStatistics);
  const double merge = std::nearbyint(1 / config.number("downsample_ratio"));
  if (merge < 1 || merge > kMaxMerge) config.reject("downsample_ratio", "it must be from 1/256 to 1");
  const auto count = [&](const char* key) -> double { return config.integer(key, 0, 1 << 30); };
  const PatchBudget budget{config.integer("patch_size", 1, kMaxPatch), static_cast<int>(merge),
                           count("min_num_patches"), config.is_set("max_num_patches") ? count("max_num_patches") : 0,
                           count("max_model_len")};
  const TorchStep step(config, TorchResize{.filter = config.filter()}, read_raw_floats(config));
  const auto among = [budget, step](std::size_t images) {
    return [budget, step, patches = budget.patches_for(images)](Size source, Match) {
      const Size target = budget.target(source, patches);
      return one_tile(step.of(source, target), squares_in(target, budget.patch * budget.merge));
    };
  };
  const auto grids = [patch = budget.patch](const PlanData& plan) {
    return std::vector{per_tile("image_grid_hw", plan, patch)};
  };
  return {.tensors = {{.geometry = among(1),
                       .order = {.patch = budget.patch},
                       .batching = {.ragged = true},
                       .in_batch = [among](std::span<const Size> batch) { return among(batch.size()); }}},
          .side_outputs = grids,
          .patch_size = budget.patch};
}

}  // namespace

std::vector<ModelSpec> nemotron_specs() {
  return {{.classes = {"NemotronH_Omni_Reasoning_V3"},
           .model_types = {{"nemotron_h_omni"}},
           .summary = "Whole blocks of patches within a budget, resized as floats; the patches row by row",
           .defaults = {R"({"resample": 3, "patch_size": 16, "downsample_ratio": 0.5, "min_num_patches": 1024,
                            "max_num_patches": 13312, "max_model_len": 16384})"},
           .read = read_nemotron,
           .only_torchvision = true,
           .stock = {.outputs = {{"pixel_values"}, {"image_grid_hw"}}, .pads = Pads::always, .keeps_bytes = false}}};
}

}  // namespace tilefeed::detail
