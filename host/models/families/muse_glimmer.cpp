// Muse Glimmer: of the grids of blocks next to the ideal one, that closest in shape; then the patches row by row.
#include <algorithm>
#include <bit>
#include <cmath>

#include "models/patch_rows.hpp"
#include "models/resize_step.hpp"

namespace tilefeed::detail {
namespace {

/// The hash of the tuple (height, width) in a 64-bit CPython, from 3.8 on.
std::uint64_t tuple_hash(Sides grid) {
  constexpr std::uint64_t kPrime1 = 11400714785074694791U;
  constexpr std::uint64_t kPrime2 = 14029467366897019727U;
  constexpr std::uint64_t kPrime5 = 2870177450012600261U;
  std::uint64_t hash = kPrime5;
  for (const double item : {grid.height, grid.width}) {
    hash = std::rotl(hash + static_cast<std::uint64_t>(item) * kPrime2, 31) * kPrime1;
  }
  return hash + (2 ^ kPrime5 ^ 3527539);
}

/// The four ways to round `ideal`, in the slots that a Python set gives them. The class breaks ties in that order.
std::array<std::optional<Sides>, 8> roundings_as_set(Sides ideal) {
  std::array<std::optional<Sides>, 8> slots;
  for (const double height : {std::floor(ideal.height), std::ceil(ideal.height)}) {
    for (const double width : {std::floor(ideal.width), std::ceil(ideal.width)}) {
      const auto holds_another = [&](const std::optional<Sides>& held) {
        return held && (held->width != width || held->height != height);
      };
      std::uint64_t perturbation = tuple_hash({width, height});
      std::size_t slot = perturbation % slots.size();
      while (holds_another(slots[slot])) {
        perturbation >>= 5;
        slot = (slot * 5 + 1 + perturbation) % slots.size();
      }
      slots[slot] = Sides{width, height};
    }
  }
  return slots;
}

Fitted fit_muse_tokens(int block, int most, Size source) {
  const Sides sides = sides_of(source);
  Sides ideal{sides.width / block, sides.height / block};
  if (ideal.height * ideal.width > most) {
    const double ratio = ideal.width / ideal.height;
    const double height = std::pow(most / ratio, 0.5);  // Its last bit can differ from a square root's.
    ideal = {height * ratio, height};
  }
  Sides best{std::max(1.0, std::nearbyint(ideal.width)), std::max(1.0, std::nearbyint(ideal.height))};
  double least_error = std::numeric_limits<double>::infinity();
  for (const std::optional<Sides>& grid : roundings_as_set(ideal)) {
    if (!grid || grid->shorter() < 1 || grid->height * grid->width > most) continue;
    if (const double error = std::abs(grid->height / grid->width - sides.height / sides.width); error < least_error) {
      best = *grid;
      least_error = error;
    }
  }
  return {truncated(best.width * block, best.height * block)};
}

RecipeData read_muse_glimmer(Config& config) {
  PatchRows rows = read_patch_rows(config, PatchOrder::rows);
  rows.order.copies_first = true;
  if (config.flag("do_resize")) {
    rows.fit = std::bind_front(fit_muse_tokens, rows.block(), config.integer("max_image_tokens", 1, kMaxArea));
    rows.filter = config.filter();
  }
  return rows.recipe();
}

}  // namespace

std::vector<ModelSpec> muse_glimmer_specs() {
  return {{.classes = {"MuseGlimmer"},
           .model_types = {{"muse_glimmer"}, {"muse_spark"}},
           .summary = "The grid of blocks closest in shape, within a budget of tokens; the patches row by row",
           .defaults = {R"({"max_image_tokens": 4096, "resample": 1, "patch_size": 14, "merge_size": 2,
                            "temporal_patch_size": 2})",
                        kHalfStatistics},
           .read = read_muse_glimmer,
           .only_torchvision = true,
           .stock = patch_rows_stock(true)}};
}

}  // namespace tilefeed::detail
