// The classes that transformers picks for a model whose files name none.
#pragma once

#include <array>
#include <string_view>

namespace tilefeed::detail {

struct ModelClasses {
  std::string_view model_type;       ///< In config.json.
  std::string_view image_processor;  ///< Without "ImageProcessor".
  std::string_view processor;        ///< Only where it changes the image processor's settings.
};

inline constexpr std::array kModelClasses{
    ModelClasses{"bit", "Bit"},
    ModelClasses{"clip", "CLIP"},
    ModelClasses{"deit", "DeiT"},
    ModelClasses{"dinov2", "Bit"},
    ModelClasses{"gemma3", "Gemma3", "Gemma3Processor"},
    ModelClasses{"got_ocr2", "GotOcr2", "GotOcr2Processor"},
    ModelClasses{"granite_docling", "GraniteDocling"},
    ModelClasses{"idefics3", "Idefics3"},
    ModelClasses{"internvl", "GotOcr2", "InternVLProcessor"},
    ModelClasses{"lighton_ocr", "Pixtral", "LightOnOcrProcessor"},
    ModelClasses{"llava_next", "LlavaNext"},
    ModelClasses{"mistral3", "Pixtral", "PixtralProcessor"},
    ModelClasses{"paligemma", "Siglip"},
    ModelClasses{"pixtral", "Pixtral", "PixtralProcessor"},
    ModelClasses{"qwen2_5_vl", "Qwen2VL"},
    ModelClasses{"qwen2_vl", "Qwen2VL"},
    ModelClasses{"qwen3_vl", "Qwen2VL"},
    ModelClasses{"siglip", "Siglip"},
    ModelClasses{"siglip2", "Siglip2", "Siglip2Processor"},
    ModelClasses{"smolvlm", "SmolVLM"},
    ModelClasses{"trocr", "ViT"},
    ModelClasses{"vit", "ViT"},
    ModelClasses{"vit_mae", "ViT"},
    ModelClasses{"vit_msn", "ViT"},
};

/// Empty names if the type is not known.
constexpr ModelClasses classes_of(std::string_view model_type) {
  for (const ModelClasses& classes : kModelClasses) {
    if (classes.model_type == model_type) return classes;
  }
  return {};
}

}  // namespace tilefeed::detail
