// Each preset lists what differs from its class's defaults.
#include "config/presets.hpp"

#include <array>

namespace tilefeed::detail {
namespace {

constexpr std::string_view kQwen2Vl = R"({"image_processor_type": "Qwen2VLImageProcessor", "max_pixels": 12845056})";

constexpr std::array kPresets{
    PresetConfig{"smolvlm", "SmolVLM-256M and -500M, SmolVLM2-256M and -500M, SmolDocling, granite-docling-258M", R"({
      "image_processor_type": "Idefics3ImageProcessor", "size": {"longest_edge": 2048},
      "max_image_size": {"longest_edge": 512}, "image_seq_len": 64, "patch_size": 16})"},
    PresetConfig{"smolvlm-2b", "SmolVLM-Instruct, SmolVLM2-2.2B", R"({
      "image_processor_type": "Idefics3ImageProcessor", "size": {"longest_edge": 1536},
      "max_image_size": {"longest_edge": 384}, "image_seq_len": 81, "patch_size": 14})"},
    PresetConfig{"idefics3", "Idefics3-8B", R"({"image_processor_type": "Idefics3ImageProcessor", "patch_size": 14})"},
    PresetConfig{"granite-docling-tiles", "GraniteDoclingImageProcessor's defaults", R"({
      "image_processor_type": "GraniteDoclingImageProcessor", "patch_size": 16})"},
    PresetConfig{"vit", "ViT-B/16 at 224", R"({"image_processor_type": "ViTImageProcessor", "patch_size": 16})"},
    PresetConfig{"trocr", "TrOCR base and large", R"({
      "image_processor_type": "ViTImageProcessor", "size": 384, "patch_size": 16})"},
    PresetConfig{"siglip", "SigLIP base/16 at 224", R"({
      "image_processor_type": "SiglipImageProcessor", "patch_size": 16})"},
    PresetConfig{"siglip-so400m", "SigLIP so400m/14 at 384", R"({
      "image_processor_type": "SiglipImageProcessor", "size": {"height": 384, "width": 384}, "patch_size": 14})"},
    PresetConfig{"clip", "CLIP ViT-L/14", R"({"image_processor_type": "CLIPImageProcessor", "patch_size": 14})"},
    PresetConfig{"clip-336", "CLIP ViT-L/14 at 336, LLaVA 1.5", R"({
      "image_processor_type": "CLIPImageProcessor", "size": 336, "crop_size": 336, "patch_size": 14})"},
    PresetConfig{"dinov2", "DINOv2", R"({
      "image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 256}, "patch_size": 14,
      "image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]})"},
    PresetConfig{"internvl", "InternVL3 (the -hf checkpoints)", R"({
      "image_processor_type": "GotOcr2ImageProcessor", "processor_class": "InternVLProcessor", "size": 448,
      "patch_size": 14, "image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]})"},
    PresetConfig{"got-ocr2", "GOT-OCR2", R"({
      "image_processor_type": "GotOcr2ImageProcessor", "processor_class": "GotOcr2Processor", "size": 1024,
      "patch_size": 16})"},
    PresetConfig{"gemma3", "Gemma 3", R"({
      "image_processor_type": "Gemma3ImageProcessor", "processor_class": "Gemma3Processor", "size": 896,
      "patch_size": 14})"},
    PresetConfig{"qwen2-vl", "Qwen2-VL", kQwen2Vl},
    PresetConfig{"qwen2.5-vl", "Qwen2.5-VL", kQwen2Vl},
    PresetConfig{"qwen3-vl", "Qwen3-VL", R"({
      "image_processor_type": "Qwen2VLImageProcessor", "size": {"shortest_edge": 65536, "longest_edge": 16777216},
      "patch_size": 16, "image_mean": 0.5, "image_std": 0.5})"},
    PresetConfig{"llava-next", "LLaVA-NeXT (LLaVA 1.6)", R"({
      "image_processor_type": "LlavaNextImageProcessor", "size": {"shortest_edge": 336}, "crop_size": 336,
      "patch_size": 14, "num_additional_image_tokens": 1, "vision_feature_select_strategy": "default"})"},
    PresetConfig{"siglip2-naflex", "SigLIP2 NaFlex", R"({"image_processor_type": "Siglip2ImageProcessor"})"},
    PresetConfig{"pixtral", "Pixtral 12B", R"({"image_processor_type": "PixtralImageProcessor"})"},
    PresetConfig{"mistral-small", "Mistral Small 3.1", R"({
      "image_processor_type": "PixtralImageProcessor", "size": {"longest_edge": 1540}, "patch_size": 14,
      "spatial_merge_size": 2})"},
};

}  // namespace

std::span<const PresetConfig> preset_configs() { return kPresets; }

}  // namespace tilefeed::detail
