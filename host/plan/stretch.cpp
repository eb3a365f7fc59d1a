// One resize to a fixed size, whatever the aspect ratio: the square recipe and the plain resize.
#include "base/error.hpp"
#include "plan/layout.hpp"
#include "program/values.hpp"
#include "tilefeed/resize.hpp"

namespace tilefeed {
namespace detail {
namespace {

TileOrder order_of(PixelFormat format) {
  if (format == PixelFormat::rgb) return {.interleaved = true};
  if (format == PixelFormat::planar_rgb) return {};
  if (format == PixelFormat::gray) return {.channels = 1};
  refuse("the output format of a resize must be rgb, planar_rgb or gray");
}

}  // namespace
}  // namespace detail

Recipe Recipe::square(const SquareSettings& settings) {
  detail::check_side("size", settings.size);
  detail::check_side("patch_size", settings.patch_size);
  const Size target{settings.size, settings.size};
  const std::int64_t patches = detail::tile_shape(target, {.patch = settings.patch_size}).front();
  const auto geometry = [target, patches](Size source, Match match) {
    detail::Canvas canvas = detail::resized_source(source, target, Filter::nearest, match);
    for (detail::Pass& pass : canvas.passes) pass.arithmetic = detail::Arithmetic::kopitiam;
    return detail::one_tile(canvas, patches);
  };
  return Recipe({.tensors = {{.geometry = geometry, .order = {.patch = settings.patch_size}}},
                 .patch_size = settings.patch_size,
                 .normalization = detail::make_normalization(settings.mean, settings.std)});
}

Plan make_resize_plan(std::span<const Size> sizes, Size target, const ResizeOptions& options) {
  detail::check_side("the target width", target.width);
  detail::check_side("the target height", target.height);
  if (options.filter < Filter::nearest || options.filter > Filter::hamming) {
    detail::refuse("{} is not a filter; they are numbered from 0 to 5", static_cast<int>(options.filter));
  }
  const auto geometry = [target, filter = options.filter](Size source, Match match) {
    return detail::one_tile(detail::resized_source(source, target, filter, match));
  };
  const Recipe recipe(
      {.tensors = {{.geometry = geometry, .order = detail::order_of(options.format)}}, .match = options.match});
  return make_plan(recipe, sizes, {.dtype = DType::u8});
}

}  // namespace tilefeed
