#include "models/one_view.hpp"

#include <algorithm>

#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

int window_start(int side, int kept, Match match) {
  if (side >= kept) return (side - kept) / 2;
  // Pillow's processors put an odd pixel of black before the image, and torchvision's after it.
  return -((kept - side + (match == Match::torchvision ? 0 : 1)) / 2);
}

/// The geometry must be one canvas on one tile.
void crop_tile(Geometry& geometry, Size tile, Match match) {
  Grid& grid = geometry.grids.front();
  Canvas& canvas = geometry.canvases.at(grid.canvas);
  const Rect window = centre_window(geometry.tile, tile, match);
  const int x = grid.x - window.x;
  const int y = grid.y - window.y;
  grid.x = std::max(x, 0);
  grid.y = std::max(y, 0);
  const Size kept{std::min(x + canvas.size.width, tile.width) - grid.x,
                  std::min(y + canvas.size.height, tile.height) - grid.y};
  if (std::min(kept.width, kept.height) < 1) refuse("a crop to {}x{} would keep none of it", tile.width, tile.height);
  crop(canvas, {grid.x - x, grid.y - y, kept.width, kept.height});
  geometry.tile = tile;
}

}  // namespace

Rect centre_window(Size size, Size kept, Match match) {
  return {window_start(size.width, kept.width, match), window_start(size.height, kept.height, match), kept.width,
          kept.height};
}

Geometry centre_crop(const Canvas& canvas, Size tile, Match match) {
  Geometry result = one_tile(canvas);
  crop_tile(result, tile, match);
  return result;
}

PadStep::PadStep(const Config& config) : is_on_(config.flag("do_pad")) {
  if (is_on_ && config.is_set("pad_size")) size_ = config.extent("pad_size");
}

void PadStep::apply(Geometry& geometry) const {
  if (size_) pad_with_zeros(geometry, *size_);
}

OneView::OneView() : OneView([](Size source, Match) { return whole(kSource, source); }, false) {}

OneView::OneView(FirstStep first, bool is_fixed) : first_(std::move(first)), batching_{.ragged = !is_fixed} {}

OneView::OneView(const Config& config, BareSize bare) {
  const ResizeStep step(config, bare);
  first_ = std::bind_front(&ResizeStep::of, step);
  batching_.ragged = !step.is_fixed();
}

OneView::OneView(const Config& config, std::function<Size(Size source)> target, bool is_fixed)
    : first_([target = std::move(target), filter = config.filter()](Size source, Match match) {
        return resized_source(source, target(source), filter, match);
      }),
      batching_{.ragged = !is_fixed} {}

OneView& OneView::then(Step step) {
  steps_.push_back(std::move(step));
  return *this;
}

OneView& OneView::crop_to(Size size) {
  batching_.ragged = false;
  return then([size](Geometry& geometry, Match match) { crop_tile(geometry, size, match); });
}

OneView& OneView::read_crop(const Config& config) {
  return config.flag("do_center_crop") ? crop_to(config.extent("crop_size")) : *this;
}

OneView& OneView::read_pad(const Config& config) {
  const PadStep pad(config);
  batching_.padding = pad.padding();
  return then([pad](Geometry& geometry, Match) { pad.apply(geometry); });
}

OneView& OneView::with_tokens(int tokens) {
  tokens_ = tokens;
  return *this;
}

OneView& OneView::read_tokens(const Config& config, std::string_view key) {
  return config.is_set(key) ? with_tokens(config.integer(key, 0)) : *this;
}

RecipeData OneView::recipe(int patch, TileOrder order) const {
  const auto geometry = [view = *this, patch](Size source, Match match) {
    Geometry result = one_tile(view.first_(source, match));
    for (const Step& step : view.steps_) step(result, match);
    result.tokens = view.tokens_ ? *view.tokens_ : squares_in(result.tile, patch);
    return result;
  };
  return {.tensors = {{.geometry = geometry, .order = order, .batching = batching_}}, .patch_size = patch};
}

RecipeData read_crop_and_pad(Config& config, FirstStep first, bool is_fixed) {
  return OneView(std::move(first), is_fixed).read_crop(config).read_pad(config).recipe(read_tower_patch(config));
}

}  // namespace tilefeed::detail
