#include "models/colour_key.hpp"

#include <algorithm>
#include <array>

namespace tilefeed::detail {
namespace {

/// The Pillow classes in which `do_convert_rgb` is on by default.
constexpr std::array kConverting{"Aria",
                                 "Bit",
                                 "Blip",
                                 "CLIP",
                                 "Chameleon",
                                 "ChineseCLIP",
                                 "CohereCompass",
                                 "Cosmos3Edge",
                                 "DeepseekOcr2",
                                 "Emu3",
                                 "Ernie4_5_VLMoe",
                                 "Gemma3",
                                 "Gemma4",
                                 "Glm46V",
                                 "Glm4v",
                                 "Glm5Next",
                                 "GlmImage",
                                 "Glmga",
                                 "GotOcr2",
                                 "GraniteDocling",
                                 "HYV4VL",
                                 "HunYuanVL",
                                 "Idefics",
                                 "Idefics2",
                                 "Idefics3",
                                 "Kosmos2_5",
                                 "Llava",
                                 "LlavaNext",
                                 "LlavaOnevision",
                                 "MiniCPMV4_6",
                                 "Mllama",
                                 "OneFormer",
                                 "Ovis2",
                                 "Ovis2_5",
                                 "OwlViT",
                                 "Owlv2",
                                 "PaddleOCRVL",
                                 "Pix2Struct",
                                 "Pixtral",
                                 "Qwen2VL",
                                 "Sam",
                                 "Siglip",
                                 "SmolVLM",
                                 "TextNet",
                                 "VideoLlama3",
                                 "VideoLlava"};

}  // namespace

bool read_whitens_key(const Config& config, const ModelSpec& spec) {
  const bool is_pipeline = spec.classes.empty() || spec.classes.front() == "TimmWrapper";
  if (is_pipeline || spec.only_torchvision || !spec.stock.converts_to_rgb) return false;
  const bool converts = config.flag_or("do_convert_rgb", std::ranges::count(kConverting, spec.classes.front()) != 0);
  return converts && config.match() != Match::torchvision;
}

}  // namespace tilefeed::detail
