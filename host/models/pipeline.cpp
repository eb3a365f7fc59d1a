#include "models/pipeline.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "models/resize_step.hpp"

namespace tilefeed::detail {
namespace {

/// The part of `rect` that lies in `window`, counted from the window's corner. A side below 1 means that none does.
Rect seen_through(Rect rect, Rect window) {
  const int left = std::max(rect.x, window.x);
  const int top = std::max(rect.y, window.y);
  return {left - window.x, top - window.y, std::min(rect.x + rect.width, window.x + window.width) - left,
          std::min(rect.y + rect.height, window.y + window.height) - top};
}

Size size_of(Rect rect) { return {rect.width, rect.height}; }

int centred_offset(int side, int kept) {
  return side < kept ? -((kept - side) / 2) : static_cast<int>(std::nearbyint((side - kept) / 2.0));
}

}  // namespace

Frame::Frame(Size source)
    : canvases_{whole(kSource, source)},
      size_(source),
      resized_(source),
      picture_{0, 0, source.width, source.height},
      coloured_(picture_) {}

void Frame::resize(Size target, Filter filter, Match match) {
  if (target == size_) return;
  const Rect window{-picture_.x, -picture_.y, size_.width, size_.height};
  if (Canvas& last = canvases_.back(); last.passes.empty()) {
    const Rect kept = last.region;  // What earlier crops have left of the source.
    last = window_of(kSource, last.size, window, colour_);
    last.region = kept;
  } else {
    canvases_.push_back(window_of(static_cast<int>(canvases_.size()) - 1, last.size, window, colour_));
  }
  detail::resize(canvases_.back(), target, filter, match);
  size_ = resized_ = target;
  picture_ = coloured_ = {0, 0, target.width, target.height};
}

void Frame::reframe(Rect window, const BorderFill& fill) {
  check_side("the width after a step", window.width);
  check_side("the height after a step", window.height);
  const Rect picture = seen_through(picture_, window);
  if (std::min(picture.width, picture.height) < 1) refuse("a step would keep only its border");
  coloured_ = seen_through(coloured_, window);
  if (fill && size_of(coloured_) != size_of(window)) {
    if (size_of(coloured_) != size_of(picture) && *fill != colour_) refuse("it would get borders of two colours");
    colour_ = *fill;
    coloured_ = {0, 0, window.width, window.height};
  }
  crop(canvases_.back(), seen_through(window, picture_));
  picture_ = picture;
  size_ = size_of(window);
}

void Frame::centre_crop(Size target, const BorderFill& fill) {
  reframe({centred_offset(size_.width, target.width), centred_offset(size_.height, target.height), target.width,
           target.height},
          fill);
}

Geometry Frame::geometry() const {
  const Grid grid{.canvas = static_cast<int>(canvases_.size()) - 1,
                  .x = picture_.x - coloured_.x,
                  .y = picture_.y - coloured_.y,
                  .colour = colour_};
  Geometry result{.canvases = canvases_, .grids = {grid}, .tile = size_of(coloured_), .resized = resized_};
  pad_with_zeros(result, size_, coloured_.x, coloured_.y);
  return result;
}

Size with_short_side(Size source, int shortest, int longest) {
  double short_side = std::min(source.width, source.height);
  double long_side = std::max(source.width, source.height);
  if (shortest != 0) {
    long_side = std::trunc(shortest * long_side / short_side);
    short_side = shortest;
  }
  if (shortest == 0 || (longest != 0 && long_side > longest)) {
    short_side = longest * short_side / long_side;
    long_side = longest;
  }
  return source.width <= source.height ? truncated(short_side, long_side) : truncated(long_side, short_side);
}

Size keeping_ratio(Size source, Size box, double longest) {
  const double across = static_cast<double>(source.width) / box.width;
  const double down = static_cast<double>(source.height) / box.height;
  const double ratio = std::max(across, down) * longest + std::min(across, down) * (1 - longest);
  return truncated(std::nearbyint(source.width / ratio), std::nearbyint(source.height / ratio));
}

std::vector<std::string> keys_of_list(const Config& config, const std::string& key,
                                      std::initializer_list<std::size_t> lengths) {
  const std::size_t length = config.length(key);
  if (length == 0) return {key};
  if (std::ranges::count(lengths, length) == 0) {
    config.reject(key, fmt::format("its length must be {}", fmt::join(lengths, " or ")));
  }
  std::vector<std::string> keys(length);
  for (std::size_t i = 0; i < length; ++i) keys[i] = fmt::format("{}.{}", key, i);
  return keys;
}

std::array<double, 3> read_per_channel(const Config& config, const std::string& key) {
  const std::vector<std::string> keys = keys_of_list(config, key, {1, 3});
  return {config.number(keys.front()), config.number(keys[keys.size() / 2]), config.number(keys.back())};
}

Filter read_interpolation(const Config& config, const std::string& key) {
  // In the order of Filter. On a PIL image, the last is the same as the first.
  constexpr std::array<std::string_view, 7> kNames{"nearest", "lanczos", "bilinear",     "bicubic",
                                                   "box",     "hamming", "nearest-exact"};
  const auto* found = std::ranges::find(kNames, config.text(key));
  if (found == kNames.end()) config.reject(key, fmt::format("it must be one of {}", fmt::join(kNames, ", ")));
  return *found == kNames.back() ? Filter::nearest : static_cast<Filter>(found - kNames.begin());
}

RecipeData pipeline_recipe(Config& config, Pipeline pipeline) {
  if (config.match() == Match::torchvision) {
    refuse("{}: torchvision leaves a PIL image's resize to Pillow, so the match must be pillow13 or pillow12",
           config.name());
  }
  const int patch = read_tower_patch(config);
  const auto geometry = [patch, steps = std::move(pipeline.steps)](Size source, Match match) {
    Frame frame(source);
    for (const PipelineStep& step : steps) step(frame, match);
    Geometry result = frame.geometry();
    result.tokens = squares_in(result.tile, patch);
    return result;
  };
  RecipeData recipe{.tensors = {{.geometry = geometry, .batching = {.ragged = !pipeline.is_fixed}}},
                    .patch_size = patch};
  try {
    recipe.normalization = make_normalization(pipeline.mean, pipeline.deviation, pipeline.rescale);
  } catch (const std::invalid_argument& error) {
    refuse("{}: {}", config.name(), error.what());
  }
  return recipe;
}

}  // namespace tilefeed::detail
