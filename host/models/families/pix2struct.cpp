// Pix2Struct and Kosmos-2.5: an image is standardised by its own statistics, and scaled to a budget of numbered
// patches.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/float_steps.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kMaxPix2structPatches = 1 << 20;

struct Budget {
  int patch = 0;
  int patches = 0;
  double (*root)(double) = nullptr;  ///< The two classes take a square root in ways that may round differently.

  [[nodiscard]] Size target(Size source) const {
    const double side = patch;
    const double scale = root(patches * (side / source.height) * (side / source.width));
    const auto fitted = [&](int length) {
      return std::clamp<double>(std::floor(scale * length / side), 1, patches) * side;
    };
    return truncated(fitted(source.width), fitted(source.height));
  }
};

/// The stock class marks a patch by the sum of its row, which is never 0 for a real patch but by accident.
SideOutput attention_mask(const PlanData& plan) {
  const TensorRule& rule = plan.recipe.data().tensors.front();
  SideOutput mask{"attention_mask", {std::ssize(plan.images), rule.batching.max_patches}, {}, SideType::f32};
  for (const ImageInfo& image : plan.images) {
    const std::int64_t real = squares_in(image.tile, rule.order.patch);
    mask.values.insert(mask.values.end(), real, 1);
    mask.values.insert(mask.values.end(), rule.batching.max_patches - real, 0);
  }
  return mask;
}

Floats read_floats(const Config& config) {
  Floats floats{.after = kUnchanged};
  if (!config.flag("do_normalize")) return floats;
  if (config.match() == Match::torchvision) {
    Acceptance(config).require("torch's mean of an image depends on the number of threads");
  }
  floats.standardizes = config.flag("planar_statistics") ? SumOrder::by_plane : SumOrder::by_pixel;
  return floats;
}

/// `processor` passes `usual_patches` in every call. An image has `tokens`, or else one for each patch.
RecipeData read_numbered(Config& config, std::string_view processor, int usual_patches, double (*root)(double),
                         std::optional<int> tokens) {
  const std::string usual = fmt::format(R"({{"max_patches": {}}})", usual_patches);
  config.set_defaults(usual);
  if (config.processor_class() == processor) config.impose(usual);
  const Size patch = config.extent("patch_size");
  if (patch.width != patch.height || patch.width > kMaxPatch) {
    config.lack("patch_size", fmt::format("it must be a square, of {} at most", kMaxPatch));
  }
  const Budget budget{patch.width, config.integer("max_patches", 1, kMaxPix2structPatches), root};
  const Floats floats = read_floats(config);
  const auto geometry = [=, step = TorchStep(config, TorchResize{}, floats)](Size source, Match) {
    const Size target = budget.target(source);
    return one_tile(step.of(source, target), tokens.value_or(squares_in(target, budget.patch)));
  };
  // No value comes from this. It tells a preview how bright to draw one.
  const Normalization shown = floats.standardizes ? Normalization{1, {128, 128, 128}, {64, 64, 64}} : kUnchanged;
  return {.tensors = {{.name = "flattened_patches",
                       .geometry = geometry,
                       .order = {.patch = budget.patch, .interleaved = true, .numbered = true},
                       .batching = {.padding = Padding::patches, .max_patches = budget.patches, .ragged = true}}},
          .side_outputs =
              [](const PlanData& plan) {
                return plan.padded ? std::vector{attention_mask(plan)} : std::vector<SideOutput>{};
              },
          .patch_size = budget.patch,
          .normalization = shown,
          .stock_dtype = DType::f32};
}

RecipeData read_pix2struct(Config& config) {
  if (config.flag("is_vqa"))
    config.lack("is_vqa", "tilefeed draws no text, so draw the header first and set it to false");
  return read_numbered(
      config, "Pix2StructProcessor", 2048, [](double x) { return std::pow(x, 0.5); }, std::nullopt);
}

RecipeData read_kosmos(Config& config) {
  if (!config.flag("do_normalize"))
    config.lack("do_normalize", "the stock class cannot cut bytes into patches without it");
  config.adopt("num_image_tokens", "processor.num_image_tokens");
  RecipeData recipe = read_numbered(
      config, "Kosmos2_5Processor", 4096, [](double x) { return std::sqrt(x); }, config.integer("num_image_tokens", 0));
  recipe.side_outputs = [mask = recipe.side_outputs, patch = recipe.patch_size](const PlanData& plan) {
    std::vector<SideOutput> outputs = mask(plan);
    const auto add = [&](const char* name, int Size::*side, int unit) {
      outputs.push_back(per_image(name, plan, [=](const ImageInfo& image) { return image.tile.*side / unit; }));
    };
    add("width", &Size::width, 1);
    add("height", &Size::height, 1);
    add("rows", &Size::height, patch);
    add("cols", &Size::width, patch);
    return outputs;
  };
  return recipe;
}

ModelSpec numbered_spec(std::string_view name, ModelType type, std::string_view settings, RecipeData (*read)(Config&)) {
  return {.classes = {name},
          .model_types = {type},
          .summary = "Standardised, and resized as floats to a budget of patches, each with its row and column",
          .defaults = {settings, R"({"patch_size": {"height": 16, "width": 16}, "do_normalize": true})"},
          .read = read,
          .normalizes_itself = true,
          .float_images = {false, false},
          .stock = {.outputs = {{"flattened_patches", Form::arrays}, {"attention_mask", Form::arrays}},
                    .pads = Pads::always}};
}

}  // namespace

std::vector<ModelSpec> pix2struct_specs() {
  ModelSpec kosmos =
      numbered_spec("Kosmos2_5", {"kosmos-2.5", "Kosmos2_5Processor"}, R"({"num_image_tokens": 2048})", read_kosmos);
  for (const char* name : {"width", "height", "rows", "cols"}) kosmos.stock.outputs.push_back({name, Form::numbers});
  return {numbered_spec("Pix2Struct", {"pix2struct", "Pix2StructProcessor"}, R"({"is_vqa": false})", read_pix2struct),
          kosmos};
}

}  // namespace tilefeed::detail
