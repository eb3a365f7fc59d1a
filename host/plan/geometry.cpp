#include "plan/geometry.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace tilefeed::detail {
namespace {

bool vertical_first(Size from, Size to, Match match) {
  if (match == Match::torchvision || to.height >= from.height) return false;
  if (match == Match::pillow12) return from.height > std::int64_t{100} * from.width;
  return from.height - to.height > 2 * (from.width - to.width);
}

Arithmetic torch_arithmetic(Filter filter, Size target) {
  if (filter == Filter::box || filter == Filter::hamming) {
    refuse("torchvision has no {} filter (resample {}); match Pillow instead",
           filter == Filter::box ? "box" : "hamming", static_cast<int>(filter));
  }
  const bool is_small = filter == Filter::nearest && target.width + target.height <= 128;
  return is_small ? Arithmetic::torch_small_target : Arithmetic::torch;
}

/// Narrows the last pass along `axis`, or what the passes read if no pass runs along it.
void crop_axis(Canvas& canvas, Axis axis, int first, int count) {
  const auto last = std::find_if(canvas.passes.rbegin(), canvas.passes.rend(),
                                 [axis](const Pass& pass) { return pass.axis == axis; });
  if (last != canvas.passes.rend()) {
    last->first += first;
    last->count = count;
  } else {
    Rect& read = canvas.inset ? canvas.inset->window : canvas.region;
    (axis == Axis::x ? read.x : read.y) += first;
    (axis == Axis::x ? read.width : read.height) = count;
  }
}

Canvas with_inset(std::optional<int> parent, Size size, const Inset& inset) {
  Canvas canvas = whole(parent, size);
  canvas.inset = inset;
  canvas.size = {inset.window.width, inset.window.height};
  return canvas;
}

}  // namespace

void check_side(const char* name, int value) {
  if (value < 1 || value > kMaxSide) refuse("{} is {}; it must be from 1 to {}", name, value, kMaxSide);
}

Canvas whole(std::optional<int> parent, Size size) {
  return {.parent = parent, .region = {0, 0, size.width, size.height}, .passes = {}, .size = size};
}

Canvas window_of(std::optional<int> parent, Size size, Rect window, std::array<int, 3> colour) {
  if (window.x < 0 || window.y < 0 || window.x + window.width > size.width || window.y + window.height > size.height) {
    return with_inset(parent, size, {.window = window, .colour = colour});
  }
  Canvas canvas = whole(parent, size);
  crop(canvas, window);
  return canvas;
}

Canvas squared(std::optional<int> parent, Size size, std::array<int, 3> colour) {
  const int side = std::max(size.width, size.height);
  return window_of(parent, size, {(size.width - side) / 2, (size.height - side) / 2, side, side}, colour);
}

Canvas turned_source(Size source) {
  return with_inset(kSource, source, {.window = {0, 0, source.height, source.width}, .turned = true});
}

Canvas mirrored_source(Size source, Size size) {
  check_side("the padded width", size.width);
  check_side("the padded height", size.height);
  return with_inset(kSource, source, {.window = {0, 0, size.width, size.height}, .mirrored = true});
}

void resize(Canvas& canvas, Size target, Filter filter, Match match) {
  const Size from = canvas.size;
  if (std::min(target.width, target.height) < 1 || std::max(target.width, target.height) > kMaxSide) {
    refuse("it would be resized to {}x{}; each side must be from 1 to {}", target.width, target.height, kMaxSide);
  }
  std::array passes{Pass{Axis::x, filter, from.width, target.width, 0, target.width},
                    Pass{Axis::y, filter, from.height, target.height, 0, target.height}};
  if (vertical_first(from, target, match)) std::swap(passes[0], passes[1]);
  for (Pass& pass : passes) {
    if (pass.in == pass.out) continue;
    if (match == Match::torchvision) pass.arithmetic = torch_arithmetic(filter, target);
    canvas.passes.push_back(pass);
  }
  canvas.size = target;
}

Canvas resized_source(Size source, Size target, Filter filter, Match match) {
  Canvas canvas = whole(kSource, source);
  resize(canvas, target, filter, match);
  return canvas;
}

void crop(Canvas& canvas, Rect window) {
  crop_axis(canvas, Axis::x, window.x, window.width);
  crop_axis(canvas, Axis::y, window.y, window.height);
  canvas.size = {window.width, window.height};
}

Geometry one_tile(const Canvas& canvas, std::int64_t tokens) {
  return {.canvases = {canvas}, .grids = {Grid{}}, .tile = canvas.size, .resized = canvas.size, .tokens = tokens};
}

Geometry one_tile_on(const Canvas& canvas, Size tile, int x, int y, std::array<int, 3> colour) {
  return {.canvases = {canvas}, .grids = {{.x = x, .y = y, .colour = colour}}, .tile = tile, .resized = canvas.size};
}

void pad_with_zeros(Geometry& geometry, Size tile, int x, int y) {
  const Size old = geometry.tile;
  if (x + old.width > tile.width || y + old.height > tile.height) {
    refuse("it becomes {}x{}, which is too large to be padded to {}x{}", old.width, old.height, tile.width,
           tile.height);
  }
  if (old == tile) return;
  for (Grid& grid : geometry.grids) {
    const Rect kept = grid.unpadded.value_or(Rect{0, 0, old.width, old.height});
    grid.unpadded = {kept.x + x, kept.y + y, kept.width, kept.height};
    grid.x += x;
    grid.y += y;
  }
  geometry.tile = tile;
}

std::int64_t squares_in(Size size, int side) {
  return side == 0 ? 0 : std::int64_t{size.width / side} * (size.height / side);
}

}  // namespace tilefeed::detail
