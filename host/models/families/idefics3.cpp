// Idefics3 and SmolVLM: fit the longest edge, stretch to whole tiles, then the grid and a thumbnail.
#include "models/families/idefics3.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "models/spec.hpp"
#include "program/values.hpp"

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

struct Idefics3Geometry {
  SizeDict size;  ///< Empty for no first resize.
  int tile = 0;
  bool split = true;
  Filter filter = Filter::lanczos;
  int tokens_per_tile = 0;
  int most_tiles = 0;  ///< 0 for no limit.

  /// The longest edge, lowered a tile at a time until the grid is within the limit.
  [[nodiscard]] int edge_for(Size source) const {
    int edge = size.longest_edge;
    while (most_tiles != 0 && edge > tile && squares_in(whole_tiles(fit(source, edge), tile), tile) > most_tiles) {
      edge -= tile;
    }
    return edge;
  }

  [[nodiscard]] Geometry operator()(Size source, Match match) const {
    const Size square{tile, tile};
    Canvas page = whole(kSource, source);
    if (size.longest_edge != 0) {
      resize(page, fit(source, edge_for(source)), filter, match);
    } else if (size.width != 0) {
      resize(page, {size.width, size.height}, filter, match);
    }
    resize(page, split ? whole_tiles(page.size, tile) : square, filter, match);

    Geometry result = one_tile(page);
    if (page.size != square) {
      result.tile = square;
      result.rows = page.size.height / tile;
      result.cols = page.size.width / tile;
      resize(result.canvases.emplace_back(whole(0, page.size)), square, filter, match);
      result.grids = {{.canvas = 0, .cols = result.cols, .rows = result.rows}, {.canvas = 1}};
    }
    result.tokens = (std::int64_t{result.rows} * result.cols + 1) * tokens_per_tile;
    return result;
  }
};

std::vector<SideOutput> idefics3_side_outputs(const PlanData& plan) {
  return {per_image("rows", plan, [](const ImageInfo& image) { return image.rows; }),
          per_image("cols", plan, [](const ImageInfo& image) { return image.cols; })};
}

Idefics3Geometry read_geometry(Config& config) {
  config.adopt("image_seq_len", "processor.image_seq_len");
  const SizeDict tile = config.size("max_image_size");
  if (tile.longest_edge == 0) config.reject("max_image_size", "it must give longest_edge");
  const Idefics3Geometry geometry{.size = config.flag("do_resize") ? config.size("size") : SizeDict{},
                                  .tile = tile.longest_edge,
                                  .split = config.flag("do_image_splitting"),
                                  .filter = config.filter(),
                                  .tokens_per_tile = config.integer("image_seq_len")};
  if (config.flag("do_resize") && geometry.size.longest_edge == 0 && geometry.size.width == 0) {
    config.reject("size", "it must give longest_edge, or height and width");
  }
  return geometry;
}

RecipeData idefics3_recipe(const Idefics3Geometry& geometry, Config& config) {
  return {.tensors = {{.geometry = geometry, .batching = {Padding::tiles_per_sample, Mask::pixels}}},
          .side_outputs = idefics3_side_outputs,
          .patch_size = read_tower_patch(config)};
}

RecipeData read_idefics3(Config& config) { return idefics3_recipe(read_geometry(config), config); }

RecipeData read_ultravbert(Config& config) {
  Idefics3Geometry geometry = read_geometry(config);
  if (geometry.split && config.flag("do_resize")) {
    if (geometry.size.longest_edge == 0 || geometry.size.longest_edge / geometry.tile > kLongestEdgeCap) {
      config.reject("size", fmt::format("with do_image_splitting on, it must give a longest_edge of at most {} tiles",
                                        kLongestEdgeCap));
    }
    geometry.most_tiles = config.integer("max_image_tiles");
  }
  RecipeData recipe = idefics3_recipe(geometry, config);
  if (config.flag("do_pad")) recipe.stock_dtype = DType::f32;
  return recipe;
}

}  // namespace

std::vector<ModelSpec> idefics3_specs() {
  const ModelSpec idefics3{
      .classes = {"Idefics3"},
      .model_types = {{"idefics3"}},
      .summary = "Fits the longest edge, and stretches to whole tiles; the grid, then a thumbnail",
      .defaults = {R"({"size": {"longest_edge": 1456}, "max_image_size": {"longest_edge": 364}, "resample": 1,
                       "do_image_splitting": true, "image_seq_len": 169})",
                   kHalfStatistics},
      .presets = {{"smolvlm", "SmolVLM-256M and -500M, SmolVLM2-256M and -500M, SmolDocling, granite-docling-258M",
                   R"({"size": {"longest_edge": 2048}, "max_image_size": {"longest_edge": 512}, "image_seq_len": 64,
                       "patch_size": 16})"},
                  {"smolvlm-2b", "SmolVLM-Instruct, SmolVLM2-2.2B",
                   R"({"size": {"longest_edge": 1536}, "max_image_size": {"longest_edge": 384}, "image_seq_len": 81,
                       "patch_size": 14})"},
                  {"idefics3", "Idefics3-8B", R"({"patch_size": 14})"}},
      .read = read_idefics3,
      .stock = {.outputs = {{"pixel_values", Form::array, Form::tiles_by_sample},
                            {"pixel_attention_mask"},
                            {.name = "rows",
                             .form = Form::numbers_by_sample,
                             .only_if = "return_row_col_info",
                             .stays_a_list = true},
                            {.name = "cols",
                             .form = Form::numbers_by_sample,
                             .only_if = "return_row_col_info",
                             .stays_a_list = true}},
                .pads = Pads::if_do_pad,
                .pads_with_floats = true}};
  ModelSpec smolvlm = idefics3;
  smolvlm.classes = {"SmolVLM"};
  smolvlm.model_types = {{"smolvlm"}};
  smolvlm.presets = {};
  ModelSpec ultravbert = smolvlm;
  ultravbert.classes = {"UltraVBert"};
  ultravbert.model_types = {{"ultravbert"}};
  ultravbert.summary = "As Idefics3, but the longest edge is lowered until the grid is within a limit";
  ultravbert.defaults = {R"({"size": {"longest_edge": 3072}, "max_image_size": {"longest_edge": 512}, "do_pad": true,
                             "max_image_tiles": 27})",
                         idefics3.defaults.front(), kHalfStatistics};
  ultravbert.read = read_ultravbert;
  ultravbert.only_torchvision = true;
  return {idefics3, smolvlm, ultravbert};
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
