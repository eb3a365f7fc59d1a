// One resize to a fixed size, whatever the aspect ratio: the square recipe and the plain resize.
#include "plan/batch.hpp"
#include "plan/error.hpp"
#include "plan/family.hpp"
#include "plan/layout.hpp"
#include "plan/values.hpp"
#include "tilefeed/resize.hpp"

namespace tilefeed {
namespace detail {
namespace {

class Stretch final : public Family {
 public:
  Stretch(Size target, Filter filter, std::int64_t tokens) : target_(target), filter_(filter), tokens_(tokens) {}

  [[nodiscard]] Geometry geometry(Size source, Match match) const override {
    Canvas canvas = whole(kSource, source);
    resize(canvas, target_, filter_, match);
    return {.canvases = {canvas}, .frames = {Frame{}}, .tile = target_, .resized = target_, .tokens = tokens_};
  }

  [[nodiscard]] std::vector<SideOutput> side_outputs(std::span<const ImageInfo> /*images*/) const override {
    return {};
  }

 private:
  Size target_;
  Filter filter_;
  std::int64_t tokens_;
};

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
  return Recipe({.family = std::make_shared<detail::Stretch>(target, detail::kNearestByProduct, patches),
                 .normalization = detail::make_normalization(settings.mean, settings.std),
                 .patch_size = settings.patch_size,
                 .native_order = {.patch = settings.patch_size}});
}

Plan make_resize_plan(std::span<const Size> sizes, Size target, const ResizeOptions& options) {
  detail::check_side("the target width", target.width);
  detail::check_side("the target height", target.height);
  if (options.filter < Filter::nearest || options.filter > Filter::hamming) {
    detail::refuse("{} is not a filter; they are numbered from 0 to 5", static_cast<int>(options.filter));
  }
  const Recipe recipe({.family = std::make_shared<detail::Stretch>(target, options.filter, 0), .match = options.match});
  return detail::plan_batch(recipe, sizes, detail::order_of(options.format), {.dtype = DType::u8});
}

}  // namespace tilefeed
