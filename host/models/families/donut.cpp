// Donut, Nougat and PP-FormulaNet: the short side is resized, then the long one reduced, and the page centred on black.
#include <algorithm>

#include "models/one_view.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

struct PageSettings {
  Size page;
  bool turns = false;
  bool can_turn = true;
  std::optional<Filter> resize_filter{};  ///< Nothing if the step is off.
  std::optional<Filter> thumbnail_filter{};
  bool has_reducing_gap = false;  ///< Pillow averages boxes of pixels first, if a side shrinks by a factor of 4.
  bool pads = false;
  std::optional<Size> crop_size{};
};

/// Only the long side is sure to fit the page afterwards.
Size thumbnail_size(Size size, Size page) {
  const Size cut{std::min(size.width, page.width), std::min(size.height, page.height)};
  if (cut == size || size.width == size.height) return cut;
  if (size.height > size.width) return truncated(1.0 * size.width * cut.height / size.height, cut.height);
  return truncated(cut.width, 1.0 * size.height * cut.width / size.width);
}

void reduce_to_thumbnail(Canvas& canvas, const PageSettings& settings, Filter filter, Match match) {
  const Size from = canvas.size;
  resize(canvas, thumbnail_size(from, settings.page), filter, match);
  const Size to = canvas.size;
  if (settings.has_reducing_gap && (from.width >= 4 * to.width || from.height >= 4 * to.height)) {
    lack("do_thumbnail would reduce it from {}x{} to {}x{}; only a factor below 4 is supported", from.width,
         from.height, to.width, to.height);
  }
}

/// Makes `window` the image's one tile. It is black where it reaches past the old tile, and must meet the canvas.
void reframe(Geometry& geometry, Rect window) {
  Canvas& canvas = geometry.canvases.front();
  Grid& grid = geometry.grids.front();
  const int x = window.x - grid.x;
  const int y = window.y - grid.y;
  const int left = std::max(x, 0);
  const int top = std::max(y, 0);
  crop(canvas, {left, top, std::min(x + window.width, canvas.size.width) - left,
                std::min(y + window.height, canvas.size.height) - top});
  grid = {.x = left - x, .y = top - y};
  geometry.tile = {window.width, window.height};
}

void centre_on_page(Geometry& geometry, Size page, Match match) {
  const Size size = geometry.tile;
  // torchvision takes negative padding for a crop.
  if (match != Match::torchvision && (size.width > page.width || size.height > page.height)) {
    refuse("it becomes {}x{}, which is too large to be padded to {}x{}", size.width, size.height, page.width,
           page.height);
  }
  // The shifts round down, also below zero.
  reframe(geometry, {-((page.width - size.width) >> 1), -((page.height - size.height) >> 1), page.width, page.height});
}

Geometry donut_geometry(const PageSettings& settings, Size source, Match match) {
  const Size page = settings.page;
  const bool lies_across = std::int64_t{page.width - page.height} * (source.width - source.height) < 0;
  if (settings.turns && lies_across && !settings.can_turn) {
    lack("do_align_long_axis would turn it, for which torchvision's class swaps its channels with its rows");
  }
  Canvas canvas = settings.turns && lies_across ? turned_source(source) : whole(kSource, source);
  if (settings.resize_filter) {
    resize(canvas, with_edges(canvas.size, std::min(page.width, page.height), 0), *settings.resize_filter, match);
  }
  if (settings.thumbnail_filter) reduce_to_thumbnail(canvas, settings, *settings.thumbnail_filter, match);
  Geometry result = one_tile(canvas);
  if (settings.pads) centre_on_page(result, page, match);
  if (const auto size = settings.crop_size) {
    const Geometry cropped = centre_crop(whole(kSource, result.tile), *size, match);
    const Rect kept = cropped.canvases.front().region;
    reframe(result, {kept.x - cropped.grids.front().x, kept.y - cropped.grids.front().y, size->width, size->height});
  }
  return result;
}

PageSettings read_page(const Config& config) {
  PageSettings settings{
      .page = config.extent("size"), .turns = config.flag("do_align_long_axis"), .pads = config.flag("do_pad")};
  if (config.flag("do_resize")) settings.resize_filter = config.filter();
  return settings;
}

RecipeData donut_recipe(const PageSettings& settings, Config& config) {
  const int patch = read_tower_patch(config);
  const auto geometry = [=](Size source, Match match) {
    Geometry result = donut_geometry(settings, source, match);
    result.tokens = squares_in(result.tile, patch);
    return result;
  };
  return {.tensors = {{.geometry = geometry, .batching = {.ragged = !settings.pads && !settings.crop_size}}},
          .patch_size = patch};
}

RecipeData read_donut(Config& config) {
  PageSettings settings = read_page(config);
  // This class alone reads a list as [width, height].
  if (!config.is_set("size.height")) std::swap(settings.page.width, settings.page.height);
  if (config.flag("do_thumbnail")) {
    // The Pillow class takes `nearest`, which is 0, for no filter at all.
    const bool falls_back = config.filter() == Filter::nearest && config.match() != Match::torchvision;
    settings.thumbnail_filter = falls_back ? Filter::bicubic : config.filter();
  }
  if (config.flag("do_center_crop")) settings.crop_size = config.extent("crop_size");
  return donut_recipe(settings, config);
}

RecipeData read_nougat(Config& config) {
  if (config.flag("do_crop_margin")) {
    config.lack("do_crop_margin", "a plan sees no pixels, so crop the margins first and set it to false");
  }
  PageSettings settings = read_page(config);
  settings.can_turn = config.match() != Match::torchvision;
  if (config.flag("do_thumbnail")) settings.thumbnail_filter = Filter::bicubic;
  settings.has_reducing_gap = config.match() != Match::torchvision;
  return donut_recipe(settings, config);
}

constexpr std::string_view kDonutSummary =
    "The short side resized, the long side reduced, and the image centred on black";
constexpr std::string_view kSteps =
    R"({"resample": 2, "do_thumbnail": true, "do_align_long_axis": false, "do_pad": true})";

}  // namespace

std::vector<ModelSpec> donut_specs() {
  return {
      {.classes = {"Donut"},
       .model_types = {{"donut-swin"}},
       .summary = kDonutSummary,
       .defaults = {R"({"size": {"height": 2560, "width": 1920}})", kSteps, kHalfStatistics},
       .read = read_donut},
      {.classes = {"Nougat"},
       .model_types = {{"nougat"}},
       .summary = kDonutSummary,
       .defaults = {R"({"size": {"height": 896, "width": 672}, "do_crop_margin": true})", kSteps, kImageNetStatistics},
       .read = read_nougat},
      {.classes = {"PPFormulaNet"},
       .model_types = {{"pp_formulanet"}},
       .summary = kDonutSummary,
       .defaults = {R"({"size": {"height": 768, "width": 768}, "do_crop_margin": true, "image_mean": 0.7931,
                            "image_std": 0.1738})",
                    kSteps},
       .read = read_nougat,
       .only_torchvision = true}};
}

}  // namespace tilefeed::detail
