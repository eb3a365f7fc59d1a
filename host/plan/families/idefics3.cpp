// Idefics3 and SmolVLM: fit the longest edge, stretch to whole tiles, then the grid and a thumbnail.
#include "plan/families/idefics3.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "config/registry.hpp"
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

struct Idefics3Settings {
  SizeDict size;  ///< Empty for no first resize.
  int tile = 0;
  bool split = true;
  Filter filter = Filter::lanczos;
  int tokens_per_tile = 0;
};

class Idefics3 final : public Family {
 public:
  explicit Idefics3(const Idefics3Settings& settings) : settings_(settings) {}

  [[nodiscard]] Geometry geometry(Size source, Match match) const override {
    const int side = settings_.tile;
    const Size tile{side, side};
    Canvas page = whole(kSource, source);
    if (const SizeDict& size = settings_.size; size.longest_edge != 0) {
      resize(page, fit(source, size.longest_edge), settings_.filter, match);
    } else if (size.width != 0) {
      resize(page, {size.width, size.height}, settings_.filter, match);
    }
    resize(page, settings_.split ? whole_tiles(page.size, side) : tile, settings_.filter, match);

    Geometry result{.canvases = {page}, .frames = {Frame{}}, .tile = tile, .resized = page.size};
    if (page.size != tile) {
      result.rows = page.size.height / side;
      result.cols = page.size.width / side;
      resize(result.canvases.emplace_back(whole(0, page.size)), tile, settings_.filter, match);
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
  Idefics3Settings settings_;
};

}  // namespace

RecipeData read_idefics3(Config& config) {
  config.set_defaults(R"({"size": {"longest_edge": 1456}, "max_image_size": {"longest_edge": 364}, "resample": 1,
      "do_image_splitting": true, "image_mean": 0.5, "image_std": 0.5, "image_seq_len": 169})");
  config.adopt("image_seq_len", "processor.image_seq_len");
  const SizeDict tile = config.size("max_image_size");
  if (tile.longest_edge == 0) config.reject("max_image_size", "it must give longest_edge");
  const Idefics3Settings settings{.size = config.flag("do_resize") ? config.size("size") : SizeDict{},
                                  .tile = tile.longest_edge,
                                  .split = config.flag("do_image_splitting"),
                                  .filter = config.filter(),
                                  .tokens_per_tile = config.integer("image_seq_len")};
  if (config.flag("do_resize") && settings.size.longest_edge == 0 && settings.size.width == 0) {
    config.reject("size", "it must give longest_edge, or height and width");
  }
  return {.family = std::make_shared<Idefics3>(settings),
          .patch_size = read_tower_patch(config),
          .batching = {Padding::tiles_per_sample, Mask::pixels}};
}

}  // namespace detail

Recipe Recipe::smolvlm(const SmolVlmSettings& settings) {
  detail::check_side("longest_edge", settings.longest_edge);
  detail::check_side("tile_size", settings.tile_size);
  detail::check_side("tokens_per_tile", settings.tokens_per_tile);
  detail::check_side("patch_size", settings.patch_size);
  detail::make_normalization(settings.mean, settings.std);  // JSON cannot spell all that this refuses.
  const std::string overrides = fmt::format(
      R"({{"size.longest_edge": {}, "max_image_size.longest_edge": {}, "do_image_splitting": {}, "image_mean": [{}],
           "image_std": [{}], "image_seq_len": {}, "patch_size": {}}})",
      settings.longest_edge, settings.tile_size, settings.split, fmt::join(settings.mean, ","),
      fmt::join(settings.std, ","), settings.tokens_per_tile, settings.patch_size);
  return from_config("smolvlm", {.overrides = overrides, .match = settings.match});
}

}  // namespace tilefeed
