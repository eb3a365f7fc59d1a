// Classes that keep the aspect ratio within a budget, and then fill with black up to whole patches.
#include <algorithm>
#include <cmath>

#include "models/glm5_budget.hpp"
#include "models/patch_rows.hpp"
#include "models/resize_step.hpp"

namespace tilefeed::detail {
namespace {

Fitted filled_to(Size resized, int multiple) {
  return {resized, Size{round_up(resized.width, multiple), round_up(resized.height, multiple)}};
}

/// Each side times `scale`, rounded by `whole`, and at least 1.
template <class Rounding>
Sides scaled(Sides sides, double scale, Rounding whole) {
  return {std::max(1.0, whole(sides.width * scale)), std::max(1.0, whole(sides.height * scale))};
}

constexpr auto kDown = [](double side) { return std::floor(side); };
constexpr auto kNearest = [](double side) { return std::nearbyint(side); };
constexpr auto kUp = [](double side) { return std::ceil(side); };

struct KimiBudget {
  int patch = 0;
  int block = 0;
  int patches = 0;
  double longest = 0;  ///< In pixels.

  Fitted operator()(Size source) const {
    const Sides sides = sides_of(source);
    const auto across = [&](int side) { return static_cast<double>(std::max(1, side / patch)); };
    const double by_count = std::sqrt(patches / (across(source.height) * across(source.width)));
    const Sides fitted = scaled(sides, std::min({1.0, by_count, longest / sides.longer()}), kDown);
    return filled_to(truncated(std::min(fitted.width, longest), std::min(fitted.height, longest)), block);
  }
};

RecipeData read_kimi(Config& config) {
  PatchRows rows = read_patch_rows(config, PatchOrder::rows, false);
  rows.flat_patches = false;
  const bool resizes = config.flag("do_resize");
  if (!resizes && !config.is_set("size")) return rows.recipe();
  const SizeDict size = config.size("size");
  if (size.max_height == 0 || size.max_height != size.max_width) {
    config.reject("size", "it must give the same max_height and max_width, in patches");
  }
  if (resizes) {
    rows.fit = KimiBudget{.patch = rows.order.patch,
                          .block = rows.block(),
                          .patches = config.integer("max_patches", 1, kMaxArea),
                          .longest = static_cast<double>(size.max_height) * rows.order.patch};
    rows.filter = config.filter();
  }
  return rows.recipe();
}

RecipeData read_glm5(Config& config) {
  PatchRows rows = read_patch_rows(config, PatchOrder::blocks);
  if (config.flag("do_resize")) {
    rows.fit = read_glm5_budget(config, rows);
    rows.filter = config.filter();
  }
  return rows.recipe();
}

/// The upper bounds win over the lower one. Infinity stands for a bound that is not set.
struct NeoBudget {
  double least_pixels = 0;
  double most_pixels = std::numeric_limits<double>::infinity();
  double longest = std::numeric_limits<double>::infinity();

  [[nodiscard]] bool exceeds(Sides sides) const {
    return sides.longer() > longest || sides.width * sides.height > most_pixels;
  }

  [[nodiscard]] Sides fit(Sides sides) const {
    const double pixels = sides.width * sides.height;
    const bool is_small = pixels < least_pixels;
    // The class raises to the power 0.5, whose last bit can differ from a square root's.
    const double scale = std::min({is_small ? std::pow(least_pixels / pixels, 0.5) : 1.0, longest / sides.longer(),
                                   std::pow(most_pixels / pixels, 0.5)});
    if (scale == 1) return sides;
    const Sides nearest = scaled(sides, scale, kNearest);
    if (exceeds(nearest)) {
      Sides lower = scaled(sides, scale, kDown);
      if (lower.width * lower.height <= most_pixels) return lower;
      const double along = std::max(1.0, std::floor(most_pixels / lower.shorter()));
      (lower.height >= lower.width ? lower.height : lower.width) = along;
      return lower;
    }
    const Sides upper = scaled(sides, scale, kUp);
    return is_small && nearest.width * nearest.height < least_pixels && !exceeds(upper) ? upper : nearest;
  }
};

RecipeData read_neomme(Config& config) {
  const int patch = config.integer("patch_size", 1, kMaxPatch);
  NeoBudget budget;
  if (config.is_set("size")) {
    const AreaBounds area = read_pixels_as_area(config);
    budget.least_pixels = area.least;
    budget.most_pixels = area.most;
  }
  if (config.is_set("max_side")) budget.longest = config.integer("max_side", 1, kMaxArea);
  PatchRows rows{.order = {.patch = patch, .interleaved = true}, .multiple = patch};
  if (config.flag("do_resize")) {
    rows.filter = config.filter();
  } else {
    budget = {};
  }
  rows.fit = [budget, patch](Size source) {
    const Sides sides = budget.fit(sides_of(source));
    return filled_to(truncated(sides.width, sides.height), patch);
  };
  // One more image token leads the patches.
  rows.tokens = [](Size patches) { return std::int64_t{patches.width} * patches.height + 1; };
  RecipeData recipe = rows.recipe();
  recipe.side_outputs = [patch](const PlanData& plan) {
    return std::vector{per_image("image_grid_hw", plan, [patch](const ImageInfo& image) {
      return std::array{image.tile.height / patch, image.tile.width / patch};
    })};
  };
  return recipe;
}

}  // namespace

std::vector<ModelSpec> filled_patches_specs() {
  return {{.classes = {"Kimi_K25"},
           .model_types = {{"kimi_k25"}},
           .summary = "Shrinks to a budget of patches, then fills to whole blocks; the patches row by row",
           .defaults = {R"({"size": {"max_height": 512, "max_width": 512}, "max_patches": 16384, "resample": 3,
                            "patch_size": 14, "merge_size": 2})",
                        kHalfStatistics},
           .read = read_kimi,
           .only_torchvision = true,
           .stock = patch_rows_stock(true)},
          {.classes = {"Glm5Next"},
           .model_types = {{"glm5_next"}},
           .summary = "Fits a range of tokens, then fills to whole blocks of patches",
           .defaults = {R"({"size": {"longest_edge": 1}, "min_image_tokens": 16, "max_image_tokens": 8000,
                            "resample": 3, "patch_size": 14, "merge_size": 2, "temporal_patch_size": 2,
                            "patch_expand_factor": 1})",
                        kClipStatistics},
           .read = read_glm5,
           .float_images = {.with_pillow = false},
           .stock = patch_rows_stock()},
          {.classes = {"NeoMME"},
           .model_types = {{"neomme"}},
           .summary = "Fits any bounds on the area and the long side, then fills to whole patches",
           .defaults = {R"({"size": null, "max_side": null, "resample": 2, "patch_size": 32})", kHalfStatistics},
           .read = read_neomme,
           .only_torchvision = true,
           .stock = {.outputs = {{"pixel_values"}, {"image_grid_hw"}}}}};
}

}  // namespace tilefeed::detail
