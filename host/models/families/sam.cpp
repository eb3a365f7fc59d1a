// The Segment Anything models, PI0 and TVP: one view, which is stretched to a square or fitted in its top left corner.
#include <algorithm>

#include "models/one_view.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

/// The size for a `longest_edge`.
using LongEdgeRule = Size (*)(Size source, int longest);

Size with_rounded_sides(Size source, int longest) {
  const double scale = static_cast<double>(longest) / std::max(source.width, source.height);
  return truncated(source.width * scale + 0.5, source.height * scale + 0.5);
}

Size with_truncated_side(Size source, int longest) {
  const double width = source.width;
  const double height = source.height;
  return height >= width ? truncated(longest * (width / height), longest)
                         : truncated(longest, longest * (height / width));
}

/// A `size` with a `longest_edge` goes by `rule`, and any other as in the base class.
RecipeData read_long_edge(Config& config, BareSize bare, LongEdgeRule rule) {
  const int longest = config.flag("do_resize") ? config.size("size", bare).longest_edge : 0;
  if (longest == 0) {
    const ResizeStep step(config, bare);
    return read_crop_and_pad(config, std::bind_front(&ResizeStep::of, step), step.is_fixed());
  }
  const auto first = [=, filter = config.filter()](Size source, Match match) {
    return resized_source(source, rule(source, longest), filter, match);
  };
  return read_crop_and_pad(config, first, false);
}

SideOutput sizes(std::string name, const PlanData& plan, Size ImageInfo::*size) {
  return per_image(std::move(name), plan, [size](const ImageInfo& image) {
    return std::array{(image.*size).height, (image.*size).width};
  });
}

RecipeData read_sam(Config& config) {
  if (config.flag("do_resize") && config.size("size").longest_edge == 0) {
    config.reject("size", "it must give longest_edge");
  }
  RecipeData recipe = read_long_edge(config, BareSize::square, with_rounded_sides);
  recipe.side_outputs = [](const PlanData& plan) {
    return std::vector{sizes("original_sizes", plan, &ImageInfo::source),
                       sizes("reshaped_input_sizes", plan, &ImageInfo::resized)};
  };
  return recipe;
}

RecipeData read_sam2(Config& config) {
  RecipeData recipe = read_one_view<BareSize::square>(config);
  recipe.side_outputs = [](const PlanData& plan) {
    return std::vector{sizes("original_sizes", plan, &ImageInfo::source)};
  };
  return recipe;
}

RecipeData read_pi0(Config& config) {
  RecipeData recipe = read_one_view<BareSize::shortest_edge>(config);
  auto& geometry = recipe.tensors.front().geometry;
  geometry = [view = geometry, tokens = config.integer("image_seq_length", 0)](Size source, Match match) {
    Geometry result = view(source, match);
    result.tokens = tokens;
    return result;
  };
  return recipe;
}

RecipeData read_tvp(Config& config) {
  if (config.flag("do_pad")) {
    if (!config.is_set("pad_size")) config.reject("pad_size", "it must give a height and a width");
    if (config.number("constant_values") != 0) config.lack("constant_values", "only padding with 0 is supported");
    // The torchvision version pads with a constant in every mode.
    if (config.match() != Match::torchvision && config.text("pad_mode") != "constant") {
      config.lack("pad_mode", "only constant padding is supported");
    }
  }
  RecipeData recipe = read_long_edge(config, BareSize::shortest_edge, with_truncated_side);
  recipe.tensors.front().order.reversed = config.flag("do_flip_channel_order");
  return recipe;
}

ModelSpec stretched(std::string_view name, std::vector<ModelType> types, std::string_view size,
                    std::string_view statistics) {
  return {
      .classes = {name},
      .model_types = std::move(types),
      .summary = "One resize",
      .defaults = {size, R"({"resample": 2})", statistics},
      .read = read_sam2,
      .only_torchvision = true,
      .stock = {.outputs = {{"pixel_values", Form::tiles}, {"original_sizes", Form::shapes}}, .pads = Pads::if_do_pad}};
}

constexpr std::string_view kFitAndPad = "Fits in a square, and is padded to it";

}  // namespace

std::vector<ModelSpec> sam_specs() {
  return {
      {.classes = {"Sam"},
       .model_types = {{"sam"}, {"sam_hq"}},
       .summary = kFitAndPad,
       .defaults = {R"({"size": {"longest_edge": 1024}, "resample": 2, "do_pad": true,
                        "pad_size": {"height": 1024, "width": 1024}})",
                    kImageNetStatistics},
       .read = read_sam,
       .stock = {.outputs = {{"pixel_values", Form::tiles},
                             {"original_sizes", Form::shapes},
                             {"reshaped_input_sizes", Form::shapes}},
                 .pads = Pads::if_do_pad}},
      stretched("Sam2", {{"edgetam"}, {"sam2"}, {"sam2_video"}}, R"({"size": {"height": 1024, "width": 1024}})",
                kImageNetStatistics),
      stretched("Sam3", {{"sam3"}, {"sam3_lite_text"}, {"sam3_tracker"}, {"sam3_tracker_video"}, {"sam3_video"}},
                R"({"size": {"height": 1008, "width": 1008}})", kHalfStatistics),
      {.classes = {"PI0"},
       .model_types = {{"pi0"}, {"pi05"}},
       .summary = kFitAndPad,
       .defaults = {R"({"size": {"max_height": 224, "max_width": 224}, "resample": 3, "do_pad": true,
                        "pad_size": {"height": 224, "width": 224}, "image_seq_length": 256})",
                    kHalfStatistics},
       .read = read_pi0,
       .only_torchvision = true,
       .stock = {.pads = Pads::if_do_pad}},
      {.classes = {"Tvp"},
       .model_types = {{"tvp"}},
       .summary = "Each frame fits in a square, and is centred on black, as BGR",
       .defaults = {R"({"size": {"longest_edge": 448}, "resample": 2, "do_center_crop": true,
                        "crop_size": {"height": 448, "width": 448}, "do_pad": true,
                        "pad_size": {"height": 448, "width": 448}, "constant_values": 0, "pad_mode": "constant",
                        "do_flip_channel_order": true})",
                    kHalfStatistics},
       .read = read_tvp,
       .stock = {.outputs = {{"pixel_values", Form::tiles_by_sample}}, .pads = Pads::if_do_pad}},
  };
}

}  // namespace tilefeed::detail
