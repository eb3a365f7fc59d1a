// DETR and its descendants, among them YOLOS and the MaskFormers: a resize within two edges, and a masked batch.
#include <fmt/format.h>

#include <algorithm>

#include "models/float_steps.hpp"
#include "models/pixel_mask.hpp"
#include "models/resize_step.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kUsualLongestEdge = 1333;

/// The size for a `shortest_edge` and a `longest_edge`.
using EdgeRule = Size (*)(Size source, int shortest, int longest);

/// Unlike `with_edges`, it shortens a tall image whose width is already right. Each side then goes down to a multiple.
Size with_yolos_edges(Size source, int shortest, int longest) {
  constexpr int kMultiple = 16;
  const double width = source.width;
  const double height = source.height;
  Size size = with_edges(source, shortest, longest);
  if (width < height && height / width * shortest > longest) {
    size = truncated(size.width, longest * width / height * height / width);
  }
  return {size.width / kMultiple * kMultiple, size.height / kMultiple * kMultiple};
}

/// Older configs have one number for `size`, and the longest edge in `max_size`. `usual` stands in if that is not set.
int legacy_longest_edge(Config& config, int usual) {
  config.impose(R"({"default_to_square": false})");
  if (config.is_set("size.shortest_edge")) return 0;
  if (usual != 0) config.set_defaults(fmt::format(R"({{"max_size": {}}})", usual));
  return config.is_set("max_size") ? config.integer("max_size") : 0;
}

struct Resize {
  EdgeRule rule = with_edges;
  int longest_edge = 0;             ///< For a `size` that has none.
  int multiple = 1;                 ///< Each side goes up to a multiple of this.
  std::optional<TorchStep> step{};  ///< It replaces the base class's resize.
};

MaskedView read_detr_view(const Config& config, const Resize& resize) {
  if (!config.flag("do_resize")) {
    return [step = resize.step](Size source, Match) {
      return one_tile(step ? step->of(source, source) : whole(kSource, source));
    };
  }
  const SizeDict size = config.size("size", BareSize::shortest_edge);
  const int longest = size.longest_edge != 0 ? size.longest_edge : resize.longest_edge;
  if (size.shortest_edge != 0 && longest == 0) config.reject("size", "it must give longest_edge with shortest_edge");
  const ResizeStep step(config, BareSize::shortest_edge);
  return [=, filter = config.filter()](Size source, Match match) {
    const Size fitted =
        size.shortest_edge != 0 ? resize.rule(source, size.shortest_edge, longest) : step.target(source);
    const Size target{round_up(fitted.width, resize.multiple), round_up(fitted.height, resize.multiple)};
    return one_tile(resize.step ? resize.step->of(source, target) : resized_source(source, target, filter, match));
  };
}

RecipeData read_detector(const Config& config, const Resize& resize, int patch = 0) {
  if (config.is_set("format") && config.text("format") != "coco_detection" &&
      config.text("format") != "coco_panoptic") {
    config.reject("format", "it must be coco_detection or coco_panoptic");
  }
  const MaskedPadding padding = config.flag("do_pad") ? read_pad_size(config) : MaskedPadding{.is_on = false};
  return with_pixel_mask(read_detr_view(config, resize), padding, patch);
}

/// Translates the keys of older configs.
Resize read_legacy_keys(Config& config, EdgeRule rule) {
  const bool pads = !config.is_set("pad_and_return_pixel_mask") || config.flag("pad_and_return_pixel_mask");
  config.set_defaults(fmt::format(R"({{"do_pad": {}}})", pads));
  return {.rule = rule, .longest_edge = legacy_longest_edge(config, kUsualLongestEdge)};
}

RecipeData read_detr(Config& config) { return read_detector(config, read_legacy_keys(config, with_edges)); }

RecipeData read_yolos(Config& config) {
  const Resize resize = read_legacy_keys(config, with_yolos_edges);
  return read_detector(config, resize, read_tower_patch(config));
}

RecipeData read_rf_detr(Config& config) {
  Resize resize = read_legacy_keys(config, with_edges);
  resize.step = TorchStep::after_rescale(config, read_torch_resize(config, Antialias::off));
  RecipeData recipe = read_detector(config, resize);
  recipe.tensors.front().own_values = unfolded_values;
  return recipe;
}

RecipeData read_rt_detr(Config& config) { return read_detector(config, {}); }

/// It pads whatever `do_pad` says, and takes `max_size` even without a `size`.
RecipeData read_mask_former(Config& config) {
  const int longest = config.is_set("max_size") ? config.integer("max_size") : kUsualLongestEdge;
  config.set_defaults(fmt::format(R"({{"size": {{"shortest_edge": 800, "longest_edge": {}}}}})", longest));
  const Resize resize{.longest_edge = legacy_longest_edge(config, 0),
                      .multiple = config.flag("do_resize") ? std::max(config.integer("size_divisor", 0), 1) : 1};
  return with_pixel_mask(read_detr_view(config, resize), read_pad_size(config));
}

/// It pads to the batch's size, whatever `do_pad` and `pad_size` say.
RecipeData read_one_former(Config& config) {
  const ResizeStep step(config, BareSize::shortest_edge);
  return with_pixel_mask([step](Size source, Match match) { return one_tile(step.of(source, match)); }, {});
}

constexpr std::string_view kEdges = R"({"size": {"shortest_edge": 800, "longest_edge": 1333}, "resample": 2})";
constexpr std::string_view kDetrSummary = "One resize within two edges, padded to the batch's size";

ModelSpec detector(std::string_view name, std::vector<ModelType> types, RecipeData (*read)(Config&) = read_detr,
                   std::string_view summary = kDetrSummary, std::string_view settings = "{}") {
  return {.classes = {name},
          .model_types = std::move(types),
          .summary = summary,
          .defaults = {settings, kEdges, kImageNetStatistics},
          .read = read,
          .stock = {.outputs = {{"pixel_mask", Form::masks}, {"pixel_values", Form::tiles}}, .pads = Pads::if_do_pad}};
}

ModelSpec mask_former(std::string_view name, ModelType type) {
  return {.classes = {name},
          .model_types = {type},
          .summary = "One resize within two edges and up to a multiple, padded to the batch's size",
          .defaults = {R"({"resample": 2, "size_divisor": 32})", kImageNetStatistics},
          .read = read_mask_former,
          .stock = {.outputs = {{"pixel_values", Form::tiles}, {"pixel_mask", Form::masks}}, .pads = Pads::always}};
}

}  // namespace

std::vector<ModelSpec> detr_specs() {
  ModelSpec detr = detector("Detr", {{"detr"}, {"omdet-turbo"}, {"table-transformer"}});
  detr.presets = {{"detr", "DETR ResNet-50"}};
  ModelSpec rf_detr =
      detector("RfDetr", {{"rf_detr"}}, read_rf_detr,
               "One resize of floats within two edges, without antialiasing, padded to the batch's size");
  rf_detr.only_torchvision = true;
  rf_detr.stock = {
      .outputs = {{.name = "pixel_mask", .form = Form::masks, .only_if = "do_pad", .is_always_stacked = true},
                  {"pixel_values"}},
      .pads = Pads::always};
  return {
      detr,
      rf_detr,
      detector("ConditionalDetr", {{"conditional_detr"}}),
      detector("DeformableDetr", {{"deformable_detr"}, {"lw_detr"}}),
      detector("GroundingDino", {{"grounding-dino"}, {"mm-grounding-dino"}}),
      detector("RTDetr", {{"deimv2"}, {"rt_detr"}}, read_rt_detr, "One resize",
               R"({"size": {"height": 640, "width": 640}, "do_normalize": false, "do_pad": false})"),
      detector("Yolos", {{"yolos"}}, read_yolos,
               "One resize within two edges and down to a multiple of 16, padded to the batch's size"),
      mask_former("MaskFormer", {"maskformer"}),
      mask_former("Mask2Former", {"mask2former"}),
      {.classes = {"OneFormer"},
       .model_types = {{"oneformer"}},
       .summary = kDetrSummary,
       .defaults = {kEdges, kImageNetStatistics},
       .read = read_one_former,
       .stock = {.outputs = {{"pixel_values", Form::tiles}, {"pixel_mask", Form::masks}, {"task_inputs", Form::text}},
                 .pads = Pads::always}},
  };
}

}  // namespace tilefeed::detail
