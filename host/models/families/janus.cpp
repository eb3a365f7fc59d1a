// Janus and DeepSeek-VL: the image fitted in a square of the mean colour. The hybrid reduces that square once more.
#include <algorithm>
#include <cmath>

#include "models/mean_colour.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

/// Resizes the long side to that of a square.
class SquareFit {
 public:
  /// The keys are `size` and `resample`, after `prefix`.
  SquareFit(const Config& config, const std::string& prefix) {
    if (!config.flag("do_resize")) return;
    const Size size = config.extent(prefix + "size");
    if (size.width != size.height) config.reject(prefix + "size", "its height and width must be equal");
    side_ = size.width;
    least_ = config.integer("min_size", 0);
    filter_ = static_cast<Filter>(config.integer(prefix + "resample", 0, static_cast<int>(Filter::hamming)));
    // The Pillow class takes `nearest`, which is 0, for no filter at all, and falls back on its own.
    if (filter_ == Filter::nearest && config.match() != Match::torchvision) {
      const char* own = config.is_set("own_resample") ? "own_resample" : "resample";
      filter_ = static_cast<Filter>(config.integer(own, 0, static_cast<int>(Filter::hamming)));
    }
  }

  void apply(Canvas& canvas, Match match) const {
    if (side_ == 0) return;
    const double scale = static_cast<double>(side_) / std::max(canvas.size.width, canvas.size.height);
    const auto scaled = [&](int side) { return std::max(static_cast<int>(std::nearbyint(side * scale)), least_); };
    resize(canvas, {scaled(canvas.size.width), scaled(canvas.size.height)}, filter_, match);
  }

 private:
  int side_ = 0;  ///< 0 if the step is off.
  int least_ = 0;
  Filter filter_ = Filter::bicubic;
};

/// The image after one fit, and perhaps centred on a square.
struct View {
  SquareFit fit;
  std::optional<std::array<int, 3>> border;

  [[nodiscard]] Geometry geometry(Size source, Match match) const {
    Canvas canvas = whole(kSource, source);
    fit.apply(canvas, match);
    if (!border) return one_tile(canvas);
    const auto [width, height] = canvas.size;
    const int side = std::max(width, height);
    return one_tile_on(canvas, {side, side}, (side - width) / 2, (side - height) / 2, *border);
  }
};

View read_janus_view(const Config& config, const std::string& prefix, bool pads) {
  View view{.fit = SquareFit(config, prefix), .border = {}};
  // The class works out its colour once, when it is made, and so ignores the one in its config.
  const std::string own = "own_" + prefix + "background_color";
  if (pads)
    view.border = config.is_set(own) ? config.colour(own) : read_mean_colour(config, prefix + "image_mean", 127);
  return view;
}

int read_janus_tokens(Config& config) {
  config.adopt("num_image_tokens", "processor.num_image_tokens");
  return config.integer("num_image_tokens", 0);
}

RecipeData read_janus(Config& config) {
  const View view = read_janus_view(config, "", config.flag("do_pad"));
  const auto geometry = [view, tokens = read_janus_tokens(config)](Size source, Match match) {
    Geometry result = view.geometry(source, match);
    result.tokens = tokens;
    return result;
  };
  return {.tensors = {{.geometry = geometry, .batching = {.ragged = !view.border || !config.flag("do_resize")}}},
          .patch_size = read_tower_patch(config)};
}

RecipeData read_hybrid(Config& config) {
  for (const char* key : {"do_resize", "do_pad"}) {
    if (config.match() == Match::torchvision && !config.flag(key)) config.reject(key, "torchvision's class needs it");
  }
  const View large = read_janus_view(config, "high_res_", config.flag("do_resize") && config.flag("do_pad"));
  const auto small = [large, fit = SquareFit(config, ""), tokens = read_janus_tokens(config)](Size source,
                                                                                              Match match) {
    Geometry result = large.geometry(source, match);
    const Size fitted = result.resized;
    Canvas canvas = large.border ? squared(0, fitted, *large.border) : whole(0, fitted);
    fit.apply(canvas, match);
    return Geometry{.canvases = {result.canvases.front(), canvas},
                    .grids = {{.canvas = 1}},
                    .tile = canvas.size,
                    .resized = canvas.size,
                    .tokens = tokens};
  };
  const Batching batching{.ragged = !large.border};
  return {.tensors = {{.geometry = small, .batching = batching},
                      {.name = "high_res_pixel_values",
                       .geometry = std::bind_front(&View::geometry, large),
                       .batching = batching,
                       .normalization = read_normalization(config, "high_res_")}}};
}

constexpr std::string_view kJanusSummary = "The image centred on a square of the mean colour";
constexpr std::string_view kJanusDefaults = R"({"size": {"height": 384, "width": 384}, "resample": 3, "min_size": 14,
                                           "do_pad": true, "num_image_tokens": 576})";

}  // namespace

std::vector<ModelSpec> janus_specs() {
  const auto one_view = [](std::string_view name, std::string_view model_type) {
    return ModelSpec{.classes = {name},
                     .model_types = {{model_type}},
                     .summary = kJanusSummary,
                     .defaults = {kJanusDefaults, kClipStatistics},
                     .read = read_janus,
                     .float_images = {.with_pillow = false},
                     .stock = {.twofold_settings = {"background_color", "resample"}}};
  };
  return {one_view("Janus", "janus"),
          one_view("DeepseekVL", "deepseek_vl"),
          {.classes = {"DeepseekVLHybrid"},
           .model_types = {{"deepseek_vl_hybrid"}},
           .summary = "The image centred on a large square of the mean colour, and that square reduced",
           .defaults = {R"({"high_res_size": {"height": 1024, "width": 1024}, "high_res_resample": 3,
                            "high_res_image_mean": [0.48145466, 0.4578275, 0.40821073],
                            "high_res_image_std": [0.26862954, 0.26130258, 0.27577711]})",
                        kJanusDefaults, kClipStatistics},
           .read = read_hybrid,
           .float_images = {.with_pillow = false},
           .stock = {.outputs = {{"pixel_values", Form::tiles}, {"high_res_pixel_values", Form::tiles}},
                     .twofold_settings = {"high_res_background_color", "resample"}}}};
}

}  // namespace tilefeed::detail
