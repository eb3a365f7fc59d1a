// PaddlePaddle's models that find a page's text, unwarp it, and read its tables.
#include <algorithm>
#include <cmath>

#include "models/float_steps.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

/// The text detector's size: a limit on one side, a cap on the long one, and then the nearest multiples of 32.
struct SideLimit {
  std::string type;
  double limit = 0;
  int most = 0;  ///< 0 for no cap.

  [[nodiscard]] Size target(Size source) const {
    const auto scaled = [](double width, double height, double ratio) {
      return std::pair{std::trunc(width * ratio), std::trunc(height * ratio)};
    };
    const auto [shorter, longer] = std::minmax(source.width, source.height);
    const double ratio = type == "min"   ? std::max(limit / shorter, 1.0)
                         : type == "max" ? std::min(limit / longer, 1.0)
                                         : limit / longer;
    auto [width, height] = scaled(source.width, source.height, ratio);
    if (const double side = std::max(width, height); most != 0 && side > most) {
      std::tie(width, height) = scaled(width, height, most / side);
    }
    const auto snapped = [](double side) { return std::max(std::nearbyint(side / 32), 1.0) * 32; };
    return truncated(snapped(width), snapped(height));
  }
};

RecipeData read_text_detector(Config& config) {
  constexpr TileOrder kOrder{.reversed = true};
  if (!config.flag("do_resize")) {
    RecipeData recipe = OneView().recipe(0, kOrder);
    recipe.side_outputs = [](const PlanData&) {
      return std::vector<SideOutput>{{"target_sizes", {0}, {}, SideType::f32}};
    };
    return recipe;
  }
  const SideLimit limit{config.text("limit_type"), static_cast<double>(config.integer("limit_side_len")),
                        config.is_set("max_side_limit") ? config.integer("max_side_limit") : 0};
  if (limit.type != "max" && limit.type != "min" && limit.type != "resize_long") {
    config.reject("limit_type", "it must be max, min or resize_long");
  }
  const TorchStep step(config, read_torch_resize(config, Antialias::on), read_raw_floats(config));
  const auto first = [step, limit](Size source, Match) { return step.of(source, limit.target(source)); };
  RecipeData recipe = OneView(first, false).recipe(0, kOrder);
  recipe.stock_dtype = DType::f32;
  recipe.side_outputs = [](const PlanData& plan) {
    SideOutput sizes = per_image("target_sizes", plan, [](const ImageInfo& image) {
      return std::array{image.source.height, image.source.width};
    });
    sizes.type = SideType::f32;
    return std::vector{sizes};
  };
  return recipe;
}

/// It is always bilinear, with the corners aligned, and also gives each image at its own size.
RecipeData read_uvdoc(Config& config) {
  constexpr TileOrder kOrder{.reversed = true};
  RecipeData recipe = OneView().recipe(0, kOrder);
  recipe.tensors.push_back(recipe.tensors.front());
  recipe.tensors.back().name = "original_images";
  if (!config.flag("do_resize")) return recipe;
  const TorchStep step(config, TorchResize{.antialias = false, .aligns_corners = true}, read_normalized_floats(config));
  const auto first = [step, size = config.extent("size")](Size source, Match) { return step.of(source, size); };
  recipe.tensors.front() = OneView(first, true).recipe(0, kOrder).tensors.front();
  return recipe;
}

/// It ignores `resample`, and fits the long side with OpenCV's bilinear filter for bytes.
RecipeData read_slanext(Config& config) {
  const Size size = config.flag("do_resize") ? config.extent("size") : Size{};
  const auto first = [side = std::max(size.width, size.height)](Size source, Match) {
    Canvas canvas = whole(kSource, source);
    if (side == 0) return canvas;
    const double scale = static_cast<double>(side) / std::max(source.width, source.height);
    canvas.floats = Floats{};
    resize_at_once(canvas, truncated(std::nearbyint(source.width * scale), std::nearbyint(source.height * scale)),
                   Arithmetic::opencv);
    return canvas;
  };
  return OneView(first, false).read_crop(config).read_pad(config).recipe(0);
}

}  // namespace

std::vector<ModelSpec> paddle_documents_specs() {
  return {{.classes = {"PPOCRV5ServerDet"},
           .model_types =
               {{"pp_ocrv5_mobile_det"}, {"pp_ocrv5_server_det"}, {"pp_ocrv6_medium_det"}, {"pp_ocrv6_small_det"}},
           .summary = "One resize of floats, within a limit on a side and to multiples of 32, in BGR",
           .defaults = {R"({"resample": 2, "limit_side_len": 960, "limit_type": "max", "max_side_limit": 4000,
                            "image_mean": [0.406, 0.456, 0.485], "image_std": [0.225, 0.224, 0.229]})"},
           .read = read_text_detector,
           .only_torchvision = true,
           .stock = {.outputs = {{"pixel_values", Form::tiles}, {"target_sizes", Form::arrays}}}},
          {.classes = {"UVDoc"},
           .model_types = {{"uvdoc"}},
           .summary = "One resize of floats with the corners aligned, and the image as it is, in BGR",
           .defaults = {R"({"size": {"height": 712, "width": 488}, "do_normalize": false})"},
           .read = read_uvdoc,
           .only_torchvision = true,
           .stock = {.outputs = {{"pixel_values", Form::tiles},
                                 {.name = "original_images", .form = Form::tiles, .stays_a_list = true}}}},
          {.classes = {"SLANeXt"},
           .model_types = {{"slanet"}, {"slanext"}},
           .summary = "Fits in a square by OpenCV's bilinear filter, and is padded to it",
           .defaults = {R"({"size": {"height": 512, "width": 512}, "do_pad": true,
                            "pad_size": {"height": 512, "width": 512}})",
                        kImageNetStatistics},
           .read = read_slanext,
           .only_torchvision = true,
           .float_images = {.with_torchvision = false},
           .stock = {.pads = Pads::if_do_pad}}};
}

}  // namespace tilefeed::detail
