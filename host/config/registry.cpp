#include "config/registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "config/classes.hpp"
#include "plan/error.hpp"
#include "plan/values.hpp"

namespace tilefeed::detail {
namespace {

struct Entry {
  std::string_view stem;  ///< The class's name without one of kClassEndings.
  FamilyReader* read;
};

// clang-format off
constexpr std::array kFamilies{
    Entry{"Bit", read_bit},
    Entry{"CLIP", read_clip},
    Entry{"DeiT", read_deit},
    Entry{"Gemma3", read_gemma3},
    Entry{"GotOcr2", read_got_ocr2},
    Entry{"GraniteDocling", read_granite_docling},
    Entry{"Idefics3", read_idefics3},
    Entry{"LlavaNext", read_llava_next},
    Entry{"Pixtral", read_pixtral},
    Entry{"Qwen2VL", read_qwen2_vl},
    Entry{"Qwen2_5_VL", read_qwen2_vl},
    Entry{"Siglip", read_siglip},
    Entry{"Siglip2", read_siglip2},
    Entry{"SmolVLM", read_idefics3},
    Entry{"ViT", read_vit},
};
// clang-format on

constexpr std::array<std::string_view, 4> kClassEndings{"ImageProcessor", "ImageProcessorFast", "ImageProcessorPil",
                                                        "FeatureExtractor"};

constexpr std::string_view kCommonDefaults =
    R"({"do_resize": true, "do_rescale": true, "do_normalize": true, "rescale_factor": 0.00392156862745098})";

const Entry* entry_for(std::string_view name) {
  for (const Entry& entry : kFamilies) {
    if (name.starts_with(entry.stem) && std::ranges::count(kClassEndings, name.substr(entry.stem.size())) != 0) {
      return &entry;
    }
  }
  return nullptr;
}

/// Looks for the class where AutoImageProcessor does.
const Entry& find_family(Config& config) {
  const auto unsupported = [] {
    std::string stems;
    for (const Entry& entry : kFamilies) stems.append(stems.empty() ? "" : ", ").append(entry.stem);
    return "the image processors that are supported are those of " + stems;
  };
  for (const char* key : {"image_processor_type", "auto_map.AutoImageProcessor", "feature_extractor_type",
                          "auto_map.AutoFeatureExtractor", "model.image_processor_type"}) {
    if (!config.is_set(key)) continue;
    if (const Entry* entry = entry_for(config.text(key))) return *entry;
    config.reject(key, unsupported());
  }
  if (!config.is_set("model.model_type")) {
    config.reject("image_processor_type", "set it, or give the model's folder with its config.json");
  }
  const Entry* entry =
      entry_for(fmt::format("{}ImageProcessor", classes_of(config.text("model.model_type")).image_processor));
  if (entry == nullptr) config.reject("model.model_type", "no file has an image_processor_type, and " + unsupported());
  return *entry;
}

Normalization read_normalization(const Config& config) {
  const double rescale = config.flag("do_rescale") ? config.number("rescale_factor") : 1;
  const bool normalize = config.flag("do_normalize");
  const auto mean = normalize ? config.channels("image_mean") : std::array{0.0, 0.0, 0.0};
  const auto deviation = normalize ? config.channels("image_std") : std::array{1.0, 1.0, 1.0};
  if (std::ranges::count(deviation, 0.0) != 0) config.reject("image_std", "it must not be 0");
  try {
    return make_normalization(mean, deviation, rescale);
  } catch (const std::invalid_argument& error) {
    refuse("{}: {}", config.name(), error.what());
  }
}

}  // namespace

int read_tower_patch(Config& config) {
  for (const char* path : {"model.patch_size", "model.encoder.patch_size", "model.vision_config.patch_size"}) {
    config.adopt("patch_size", path);
  }
  if (!config.is_set("patch_size")) return 0;
  const Size patch = config.extent("patch_size");
  if (patch.width != patch.height) config.reject("patch_size", "it must be a square");
  return patch.width;
}

RecipeData read_recipe(Config& config, Match match) {
  const Entry& entry = find_family(config);
  config.impose(fmt::format(R"({{"image_processor_type": "{}ImageProcessor"}})", entry.stem));
  config.set_defaults(kCommonDefaults);
  RecipeData recipe = entry.read(config);
  recipe.match = match;
  recipe.normalization = read_normalization(config);
  recipe.normalizes = config.flag("do_normalize");
  recipe.settings = config.effective();
  return recipe;
}

}  // namespace tilefeed::detail
