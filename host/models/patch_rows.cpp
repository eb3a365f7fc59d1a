#include "models/patch_rows.hpp"

namespace tilefeed::detail {
namespace {

Geometry geometry_of(const PatchRows& rows, Size source, Match match) {
  const Fitted fitted = rows.fit ? rows.fit(source) : Fitted{source};
  const Size tile = fitted.filled.value_or(fitted.resized);
  if (tile.width % rows.multiple != 0 || tile.height % rows.multiple != 0) {
    refuse("with do_resize off, each side must be a multiple of {}", rows.multiple);
  }
  Geometry geometry = one_tile_on(resized_source(source, fitted.resized, rows.filter, match), tile, 0, 0);
  check_side("the padded width", tile.width);
  check_side("the padded height", tile.height);
  const int patch = rows.order.patch;
  geometry.tokens = rows.tokens ? rows.tokens({tile.width / patch, tile.height / patch})
                                : squares_in(tile, patch) / rows.merge / rows.merge;
  return geometry;
}

std::vector<SideOutput> side_outputs(const PlanData& plan) {
  return {per_image("image_grid_thw", plan, [patch = plan.recipe.data().patch_size](const ImageInfo& image) {
    return std::array{1, image.tile.height / patch, image.tile.width / patch};
  })};
}

}  // namespace

void PatchRows::fit_to(AreaBounds area) {
  fit = [step = AreaStep{block(), area}](Size source) {
    return Fitted{step.fit(within_aspect_ratio(sides_of(source)))};
  };
}

RecipeData PatchRows::recipe() const {
  TensorRule rule{.geometry = std::bind_front(geometry_of, *this), .order = order, .batching = {.ragged = true}};
  if (!flat_patches) {
    rule.reshape = [patch = order.patch](std::vector<std::int64_t>& shape, const PlanData&) {
      shape = {shape[0], shape[1] / patch / patch, patch, patch};
    };
  }
  return {.tensors = {rule}, .side_outputs = side_outputs, .patch_size = order.patch};
}

PatchRows read_patch_rows(const Config& config, PatchOrder order, bool has_frames) {
  const int patch = config.integer("patch_size", 1, kMaxPatch);
  const int merge = config.integer("merge_size", 1, kMaxMerge);
  const int together = order == PatchOrder::blocks ? merge : 1;
  const int frames = has_frames ? config.integer("temporal_patch_size", 1, kMaxMerge) : 1;
  return {.order = {.patch = patch, .merge = together, .copies = frames}, .merge = merge, .multiple = patch * together};
}

int read_expanded_block(const Config& config, const PatchRows& rows) {
  if (config.match() != Match::torchvision) return rows.block();
  return rows.block() * config.integer("patch_expand_factor", 1, kMaxMerge);
}

StockClass patch_rows_stock(bool only_torchvision) {
  return {.outputs = {{"pixel_values"}, {"image_grid_thw"}}, .keeps_bytes = only_torchvision};
}

}  // namespace tilefeed::detail
