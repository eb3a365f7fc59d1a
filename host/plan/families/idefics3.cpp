// Idefics3 and SmolVLM: fit the longest edge, stretch to whole tiles, then the grid and a thumbnail.
#include "plan/families/idefics3.hpp"

#include <algorithm>

#include "plan/family.hpp"
#include "plan/values.hpp"

namespace tilefeed {
namespace detail {
namespace {

constexpr int kLongestEdgeCap = 4096;

/// Sets the long side, and takes the short one through the `double` aspect ratio. Integer arithmetic gives other sizes.
template <class AdjustShortSide>
Size with_long_side(Size size, int long_side, AdjustShortSide adjust) {
  const double aspect = static_cast<double>(size.width) / size.height;
  if (size.width >= size.height) return {long_side, adjust(static_cast<int>(long_side / aspect))};
  return {adjust(static_cast<int>(long_side * aspect)), long_side};
}

}  // namespace

Size fit(Size size, int longest_edge) {
  const Size fitted = with_long_side(size, longest_edge, [](int side) { return std::max(side + side % 2, 1); });
  if (std::max(fitted.width, fitted.height) <= kLongestEdgeCap) return fitted;
  return with_long_side(fitted, kLongestEdgeCap, [](int side) { return std::max(side, 1); });
}

Size whole_tiles(Size size, int tile) {
  return with_long_side(size, round_up(std::max(size.width, size.height), tile),
                        [tile](int side) { return round_up(side, tile); });
}

namespace {

class Idefics3 final : public Family {
 public:
  explicit Idefics3(const SmolVlmSettings& settings) : settings_(settings) {}

  [[nodiscard]] Geometry geometry(Size source, Match match) const override {
    const int side = settings_.tile_size;
    const Size tile{side, side};
    Canvas page = whole(kSource, source);
    resize(page, fit(source, settings_.longest_edge), Filter::lanczos, match);
    resize(page, settings_.split ? whole_tiles(page.size, side) : tile, Filter::lanczos, match);

    Geometry result{.canvases = {page}, .frames = {Frame{}}, .tile = tile, .resized = page.size};
    if (page.size != tile) {
      result.rows = page.size.height / side;
      result.cols = page.size.width / side;
      resize(result.canvases.emplace_back(whole(0, page.size)), tile, Filter::lanczos, match);
      result.frames = {{.canvas = 0, .cols = result.cols, .rows = result.rows}, {.canvas = 1}};
    }
    result.tokens = (std::int64_t{result.rows} * result.cols + 1) * settings_.tokens_per_tile;
    return result;
  }

  [[nodiscard]] std::vector<SideOutput> side_outputs(std::span<const ImageInfo> images) const override {
    return {per_image("rows", images, [](const ImageInfo& image) { return image.rows; }),
            per_image("cols", images, [](const ImageInfo& image) { return image.cols; })};
  }

 private:
  SmolVlmSettings settings_;
};

}  // namespace
}  // namespace detail

Recipe Recipe::smolvlm(const SmolVlmSettings& settings) {
  detail::check_side("longest_edge", settings.longest_edge);
  detail::check_side("tile_size", settings.tile_size);
  detail::check_side("tokens_per_tile", settings.tokens_per_tile);
  detail::check_side("patch_size", settings.patch_size);
  return Recipe({.family = std::make_shared<detail::Idefics3>(settings),
                 .match = settings.match,
                 .normalization = detail::make_normalization(settings.mean, settings.std),
                 .patch_size = settings.patch_size,
                 .batching = {detail::Padding::tiles_per_sample, detail::Mask::pixels}});
}

}  // namespace tilefeed
