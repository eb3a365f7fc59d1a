// Classes that keep all the steps of transformers' base class, such as ViT, SigLIP, CLIP and BLIP: one resize, then
// perhaps a centre crop and padding. They differ in their defaults, and in the tokens that their Processors count.
#include <fmt/format.h>

#include "models/one_view.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

OneView all_steps(const Config& config, BareSize bare) {
  return OneView(config, bare).read_crop(config).read_pad(config);
}

/// PaliGemma, ColPali, Florence-2, Gemma 3n, Chameleon and PP-Chart2Table have a fixed number of tokens for an image.
template <BareSize kBare>
RecipeData read_with_seq_length(Config& config) {
  const std::string processor = config.processor_class();
  if (processor == "Gemma3nProcessor") config.impose(R"({"image_seq_length": 256})");
  if (processor == "Gemma3nProcessor" || processor == "ChameleonProcessor") {
    config.adopt("image_seq_length", "processor.image_seq_length");
  }
  // Florence-2's `patch_size` lists the kernels of its four stages.
  const int patch = processor == "Florence2Processor" ? 0 : read_tower_patch(config);
  return all_steps(config, kBare).read_tokens(config, "image_seq_length").recipe(patch);
}

RecipeData read_clip(Config& config) {
  // The side is the class's, whatever `size` says.
  if (config.flag("use_square_size")) config.impose(R"({"size": {"height": 224, "width": 224}})");
  return read_with_seq_length<BareSize::shortest_edge>(config);
}

RecipeData read_blip(Config& config) {
  if (const std::string processor = config.processor_class();
      processor == "Blip2Processor" || processor == "InstructBlipProcessor") {
    config.set_defaults(R"({"num_query_tokens": 0})");
    config.adopt("num_query_tokens", "processor.num_query_tokens");
  }
  return all_steps(config, BareSize::square).read_tokens(config, "num_query_tokens").recipe(read_tower_patch(config));
}

RecipeData read_owlvit(Config& config) {
  // This older name wins over `do_rescale`, unless that is overridden. The settings then have one value for both.
  if (config.is_set("rescale")) {
    config.adopt("do_rescale", "rescale");
    config.adopt("rescale", "do_rescale");
  }
  return read_one_view<BareSize::square>(config);
}

/// The prompt has one token for an image, which the model reads by cross-attention.
RecipeData read_idefics(Config& config) {
  if (config.is_set("image_size")) {  // It replaces `size`, and is cleared so that the settings load as they are.
    config.impose(fmt::format(R"({{"size": {{"height": {0}, "width": {0}}}, "image_size": null}})",
                              config.integer("image_size")));
  }
  return all_steps(config, BareSize::square).with_tokens(1).recipe(read_tower_patch(config));
}

constexpr std::string_view kPaliGemma448 =
    R"({"size": {"height": 448, "width": 448}, "patch_size": 14, "image_seq_length": 1024})";
constexpr std::string_view kTips = R"({"size": {"height": 448, "width": 448}, "resample": 2, "do_normalize": false})";

}  // namespace

std::vector<ModelSpec> single_view_specs() {
  const StockClass stock{.pads = Pads::if_do_pad};
  return {
      {.classes = {"ViT"},
       .model_types = {{"clipseg"},
                       {"dinat"},
                       {"ijepa"},
                       {"mgp-str"},
                       {"swiftformer"},
                       {"swin"},
                       {"swinv2"},
                       {"trocr"},
                       {"vit"},
                       {"vit_mae"},
                       {"vit_msn"}},
       .summary = kOneResize,
       .defaults = {R"({"resample": 2})", kSquare224, kHalfStatistics},
       .presets = {{"vit", "ViT-B/16 at 224", R"({"patch_size": 16})"},
                   {"trocr", "TrOCR base and large", R"({"size": 384, "patch_size": 16})"}},
       .read = read_one_view<BareSize::square>,
       .stock = stock},
      {.classes = {"Siglip"},
       .model_types = {{"colpali"}, {"gemma3n", "Gemma3nProcessor"}, {"paligemma"}, {"siglip"}},
       .summary = kOneResize,
       .defaults = {kSquare224, kHalfStatistics},
       .presets = {{"siglip", "SigLIP base/16 at 224", R"({"patch_size": 16})"},
                   {"siglip-so400m", "SigLIP so400m/14 at 384",
                    R"({"size": {"height": 384, "width": 384}, "patch_size": 14})"},
                   {"paligemma", "PaliGemma at 224", R"({"patch_size": 14, "image_seq_length": 256})"},
                   {"paligemma-448", "PaliGemma at 448", kPaliGemma448},
                   {"colpali", "ColPali", kPaliGemma448}},
       .read = read_with_seq_length<BareSize::shortest_edge>,
       .stock = stock},
      {.classes = {"CLIP"},
       .model_types = {{"aimv2"},
                       {"aimv2_vision_model"},
                       {"altclip"},
                       {"clip"},
                       {"florence2", "Florence2Processor"},
                       {"git"},
                       {"groupvit"},
                       {"kosmos-2"},
                       {"metaclip_2"},
                       {"mlcd"},
                       {"vipllava"},
                       {"xclip"}},
       .summary = kResizeAndCrop,
       .defaults = {kCrop224, kClipStatistics},
       .presets = {{"clip", "CLIP ViT-L/14", R"({"patch_size": 14})"},
                   {"clip-336", "CLIP ViT-L/14 at 336, LLaVA 1.5",
                    R"({"size": 336, "crop_size": 336, "patch_size": 14})"},
                   {"florence2", "Florence-2",
                    R"({"size": {"height": 768, "width": 768}, "do_center_crop": false, "image_seq_length": 577,
                        "image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]})"}},
       .read = read_clip,
       .stock = stock},
      {.classes = {"Bit"},
       .model_types = {{"bit"}, {"dinov2"}, {"focalnet"}, {"hiera"}, {"pixio"}},
       .summary = kResizeAndCrop,
       .defaults = {kCrop224, kClipStatistics},
       .presets = {{"dinov2", "DINOv2",
                    R"({"size": {"shortest_edge": 256}, "patch_size": 14, "image_mean": [0.485, 0.456, 0.406],
                        "image_std": [0.229, 0.224, 0.225]})"}},
       .read = read_one_view<BareSize::shortest_edge>,
       .stock = stock},
      {.classes = {"DeiT"},
       .model_types = {{"deit"}},
       .summary = kResizeAndCrop,
       .defaults = {R"({"size": {"height": 256, "width": 256}})", kCrop224, kHalfStatistics},
       .read = read_one_view<BareSize::square>,
       .stock = stock},
      {.classes = {"Blip"},
       .model_types = {{"blip"}, {"blip-2", "Blip2Processor"}, {"instructblip", "InstructBlipProcessor"}},
       .summary = kOneResize,
       .defaults = {R"({"size": {"height": 384, "width": 384}, "resample": 3})", kClipStatistics},
       .read = read_blip,
       .stock = stock},
      {.classes = {"OwlViT"},
       .model_types = {{"owlvit"}},
       .summary = kOneResize,
       .defaults =
           {R"({"size": {"height": 768, "width": 768}, "resample": 3, "crop_size": {"height": 768, "width": 768}})",
            kClipStatistics},
       .read = read_owlvit,
       .stock = stock},
      {.classes = {"ChineseCLIP"},
       .model_types = {{"chinese_clip"}},
       .summary = kResizeAndCrop,
       .defaults = {kCrop224, kClipStatistics},
       .read = read_one_view<BareSize::shortest_edge>,
       .stock = stock},
      {.classes = {"Chameleon"},
       .model_types = {{"chameleon", "ChameleonProcessor"}},
       .summary = kResizeAndCrop,
       .defaults = {R"({"size": {"shortest_edge": 512}, "crop_size": {"height": 512, "width": 512}, "resample": 1,
                        "rescale_factor": 0.0078, "image_mean": 1.0, "image_std": 1.0, "image_seq_length": 1024})",
                    kCrop224},
       .read = read_with_seq_length<BareSize::shortest_edge>,
       .stock = stock},
      {.classes = {"MobileNetV1"},
       .model_types = {{"mobilenet_v1"}},
       .summary = kResizeAndCrop,
       .defaults = {R"({"size": {"shortest_edge": 256}, "resample": 2})", kCrop224, kHalfStatistics},
       .read = read_one_view<BareSize::shortest_edge>,
       .stock = stock},
      {.classes = {"Pvt"},
       .model_types = {{"pvt"}, {"pvt_v2"}},
       .summary = kOneResize,
       .defaults = {kSquare224, kImageNetStatistics},
       .read = read_one_view<BareSize::square>,
       .stock = stock},
      {.classes = {"PPChart2Table"},
       .model_types = {{"pp_chart2table"}},
       .summary = kOneResize,
       .defaults = {R"({"size": {"height": 1024, "width": 1024}, "resample": 3, "image_seq_length": 256})",
                    kClipStatistics},
       .read = read_with_seq_length<BareSize::square>,
       .stock = stock},
      {.classes = {"Tipsv2"},
       .model_types = {{"tipsv2"}},
       .summary = kOneResize,
       .defaults = {kTips},
       .read = read_one_view<BareSize::square>,
       .only_torchvision = true,
       .stock = stock},
      {.classes = {"Tipsv2Dpt"},
       .model_types = {{"tipsv2_dpt"}},
       .summary = kOneResize,
       .defaults = {kTips},
       .read = read_one_view<BareSize::square>,
       .only_torchvision = true,
       .stock = stock},
      {.classes = {"Idefics"},
       .model_types = {{"idefics"}},
       .summary = kOneResize,
       .defaults = {kSquare224, kClipStatistics},
       .read = read_idefics,
       .stock = {.pads = Pads::if_do_pad,
                 .constructor_settings = {"image_size"},
                 .refused_arguments = {"transform"},
                 .returns_bare_pixels = true}},
  };
}

}  // namespace tilefeed::detail
