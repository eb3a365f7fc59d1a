// Classes whose crop and resize depend on each other. ConvNeXt, LeViT, PoolFormer and PP-LCNet resize to more than
// they keep, Perceiver crops first, and Sapiens2 can centre the whole image on black.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/one_view.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

/// From this side up, ConvNeXt resizes straight to a square.
constexpr int kConvNextUncropped = 384;

OneView to_shortest_edge(const Config& config, int edge) {
  return {config, [edge](Size source) { return with_edges(source, edge, 0); }};
}

OneView to_size(const Config& config, Size size) {
  return {config, [size](Size) { return size; }, true};
}

/// The side of which `kept` is the share `crop_pct`.
int with_margin(const Config& config, int kept) {
  const double side = kept / config.number("crop_pct");
  if (side < 1 || side > kMaxSide) {
    config.reject("crop_pct", fmt::format("the size divided by it must be from 1 to {}", kMaxSide));
  }
  return static_cast<int>(side);
}

SizeDict read_edge_or_extent(const Config& config) {
  const SizeDict size = config.size("size", BareSize::shortest_edge);
  if (size.shortest_edge == 0 && size.width == 0) {
    config.reject("size", "it must give height and width, or shortest_edge");
  }
  return size;
}

OneView convnext_resize(const Config& config) {
  const int edge = read_shortest_edge(config);
  if (edge >= kConvNextUncropped) return to_size(config, {edge, edge});
  return to_shortest_edge(config, with_margin(config, edge)).crop_to({edge, edge});
}

OneView levit_resize(const Config& config) {
  const SizeDict size = read_edge_or_extent(config);
  if (size.width != 0) return to_size(config, {size.width, size.height});
  return to_shortest_edge(config, static_cast<int>(256.0 / 224 * size.shortest_edge));
}

OneView poolformer_resize(const Config& config) {
  if (!config.is_set("crop_pct")) return {config, BareSize::shortest_edge};
  const SizeDict size = read_edge_or_extent(config);
  if (size.width != size.height) {
    return to_size(config, {with_margin(config, size.width), with_margin(config, size.height)});
  }
  // A square stands for a shortest edge.
  return to_shortest_edge(config, with_margin(config, std::max(size.shortest_edge, size.width)));
}

OneView lcnet_resize(const Config& config) {
  if (!config.is_set("resize_short")) return {config, BareSize::square};
  const double edge = config.integer("resize_short");
  const int divisor = config.is_set("size_divisor") ? config.integer("size_divisor") : 1;
  const auto target = [edge, divisor](Size source) {
    const double scale = edge / std::min(source.width, source.height);
    return rounded_up(truncated(std::nearbyint(source.width * scale), std::nearbyint(source.height * scale)), divisor);
  };
  return {config, target};
}

/// Its `do_pad` keeps the image's shape, and has nothing to do with the batch.
OneView sapiens_resize(const Config& config) {
  if (!config.flag("do_pad")) return {config, BareSize::square};
  const Size size = config.extent("size");
  return OneView(config, [size](Size source) { return fitted_in(source, size); }).crop_to(size);
}

template <OneView (*kResize)(const Config&)>
OneView resize_and_crop(const Config& config) {
  return (config.flag("do_resize") ? kResize(config) : OneView()).read_crop(config);
}

template <OneView (*kResize)(const Config&)>
RecipeData read_unpadded(Config& config) {
  return resize_and_crop<kResize>(config).recipe(read_tower_patch(config));
}

template <OneView (*kResize)(const Config&)>
RecipeData read_padded(Config& config) {
  return resize_and_crop<kResize>(config).read_pad(config).recipe(read_tower_patch(config));
}

RecipeData read_lcnet(Config& config) { return resize_and_crop<lcnet_resize>(config).recipe(0, {.reversed = true}); }

/// The crop is to the image's short side as `size` is to `crop_size`.
RecipeData read_perceiver(Config& config) {
  if (!config.flag("do_center_crop")) return OneView(config, BareSize::square).recipe(0);
  const Size size = config.extent("size");
  const Size full = config.extent("crop_size");
  const ResizeStep step(config, BareSize::square);
  const auto first = [size, full, step](Size source, Match match) {
    const int side = std::min(source.width, source.height);
    const Size window = truncated(static_cast<double>(size.width) / full.width * side,
                                  static_cast<double>(size.height) / full.height * side);
    const bool is_empty = std::min(window.width, window.height) < 1;
    if (is_empty && (match == Match::torchvision || !step.is_fixed())) {
      refuse("its crop would be {}x{}", window.width, window.height);
    }
    // Pillow resizes an empty image to a black one, so a pixel outside the source stands for it.
    Canvas canvas = window_of(kSource, source, is_empty ? Rect{-1, 0, 1, 1} : centre_window(source, window, match));
    step.apply(canvas, match);
    return canvas;
  };
  return OneView(first, step.is_fixed()).recipe(0);
}

constexpr std::string_view kWithMargin = "One resize to more than the size, and a centre crop";

}  // namespace

std::vector<ModelSpec> margin_crop_specs() {
  return {
      {.classes = {"ConvNext"},
       .model_types = {{"convnext"}, {"convnextv2"}, {"cvt"}, {"regnet"}, {"resnet"}},
       .summary = "One resize to a square, or below 384 to more than the size and a centre crop",
       .defaults = {R"({"size": {"shortest_edge": 384}, "resample": 3, "crop_pct": 0.875})", kHalfStatistics},
       .presets = {{"resnet", "ResNet-50",
                    R"({"size": {"shortest_edge": 224}, "image_mean": [0.485, 0.456, 0.406],
                        "image_std": [0.229, 0.224, 0.225]})"}},
       .read = read_unpadded<convnext_resize>},
      {.classes = {"Levit"},
       .model_types = {{"levit"}},
       .summary = kWithMargin,
       .defaults = {kCrop224, kImageNetStatistics},
       .read = read_padded<levit_resize>,
       .stock = {.pads = Pads::if_do_pad}},
      {.classes = {"PoolFormer"},
       .model_types = {{"poolformer"}},
       .summary = kWithMargin,
       .defaults = {R"({"crop_pct": 0.9})", kCrop224, kImageNetStatistics},
       .read = read_padded<poolformer_resize>,
       .stock = {.pads = Pads::if_do_pad}},
      {.classes = {"PPLCNet"},
       .model_types = {{"pp_lcnet"}},
       .summary = "One resize and a centre crop, with blue first",
       .defaults = {R"({"size": {"height": 256, "width": 256}, "resample": 2, "resize_short": 256, "size_divisor": 1,
                        "image_mean": [0.406, 0.456, 0.485], "image_std": [0.225, 0.224, 0.229]})",
                    kCrop224},
       .read = read_lcnet,
       .only_torchvision = true,
       .stock = {.switched_by_attribute = {"resize_short"}}},
      {.classes = {"Perceiver"},
       .model_types = {{"perceiver"}},
       .summary = "A centre crop of a share of the short side, then one resize",
       .defaults = {R"({"do_center_crop": true, "crop_size": {"height": 256, "width": 256}})", kSquare224,
                    kImageNetStatistics},
       .read = read_perceiver,
       .float_images = {.with_pillow = false}},
      {.classes = {"Sapiens2"},
       .model_types = {{"sapiens2"}},
       .summary = "One resize, which with `do_pad` keeps the shape and is centred on black",
       .defaults =
           {R"({"size": {"height": 1024, "width": 768}, "resample": 2, "do_center_crop": false, "do_pad": false})",
            kCrop224, kImageNetStatistics},
       .read = read_unpadded<sapiens_resize>,
       .only_torchvision = true,
       .stock = {.refused_arguments = {"boxes"}}},
  };
}

}  // namespace tilefeed::detail
