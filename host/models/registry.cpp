#include "models/registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "config/files.hpp"
#include "models/colour_key.hpp"
#include "models/pipeline.hpp"
#include "models/unsupported.hpp"
#include "program/values.hpp"

namespace tilefeed::detail {

#define TILEFEED_FAMILY(name) std::vector<ModelSpec> name##_specs();
#include "models/families.inc"
#undef TILEFEED_FAMILY

namespace {

constexpr std::array<std::string_view, 4> kClassEndings{"ImageProcessor", "ImageProcessorFast", "ImageProcessorPil",
                                                        "FeatureExtractor"};

constexpr std::string_view kCommonDefaults =
    R"({"do_resize": true, "do_rescale": true, "do_normalize": true, "rescale_factor": 0.00392156862745098})";

constexpr std::string_view kSeeTheList = "`tilefeed models --classes` lists the image processors that are supported";

/// A spec, and the one of its names that was asked for.
struct NamedSpec {
  const ModelSpec* spec = nullptr;
  std::string_view name;
};

/// Whether `class_name` is `name` with one of the endings.
bool spells(std::string_view class_name, std::string_view name) {
  return class_name.starts_with(name) && std::ranges::count(kClassEndings, class_name.substr(name.size())) != 0;
}

NamedSpec find_class(std::string_view class_name) {
  for (const ModelSpec& spec : model_specs()) {
    for (const std::string_view name : spec.classes) {
      if (spells(class_name, name)) return {&spec, name};
    }
  }
  return {};
}

/// The spec that config.json's `model_type` implies, if any. It also tells `config` the `Processor` that is implied.
const ModelSpec* apply_model_type(Config& config) {
  if (!config.is_set("model.model_type")) return nullptr;
  const std::string name = config.text("model.model_type");
  for (const ModelSpec& spec : model_specs()) {
    const auto type = std::ranges::find(spec.model_types, name, &ModelType::name);
    if (type == spec.model_types.end()) continue;
    config.assume_processor(type->processor);
    return &spec;
  }
  return nullptr;
}

/// Looks for the class where AutoImageProcessor does.
NamedSpec find_spec(Config& config) {
  const ModelSpec* implied = apply_model_type(config);
  for (const char* key : {"image_processor_type", "auto_map.AutoImageProcessor", "feature_extractor_type",
                          "auto_map.AutoFeatureExtractor", "model.image_processor_type"}) {
    if (!config.is_set(key)) continue;
    if (const NamedSpec found = find_class(config.text(key)); found.spec != nullptr) return found;
    config.reject(key, why_unsupported(config.text(key)));
  }
  if (implied != nullptr) return {implied, implied->classes.front()};
  if (config.is_set("pretrained_cfg")) return find_class("TimmWrapperImageProcessor");
  if (config.is_set("transforms")) return {&transforms_spec(), ""};
  if (!config.is_set("model.model_type")) {
    config.reject("image_processor_type", "set it, or give the model's folder with its config.json");
  }
  config.reject("model.model_type", fmt::format("no file has an image_processor_type, and {}", kSeeTheList));
}

/// A preset's settings, with its class added as the first key.
std::string preset_config(const ModelSpec& spec, const PresetSpec& preset) {
  return fmt::format(R"({{"image_processor_type": "{}ImageProcessor"{}{})", spec.classes.front(),
                     preset.settings == "{}" ? "" : ", ", preset.settings.substr(1));
}

/// A list of one mean is for gray images, which then keep their one channel.
void read_channels(const Config& config, RecipeData& recipe) {
  if (!config.is_list_of_one("image_mean")) return;
  for (TensorRule& tensor : recipe.tensors) {
    const Padding padding = tensor.batching.padding;
    const bool pads_tiles = padding != Padding::none && padding != Padding::largest_tile;
    if (tensor.order.patch != 0 || tensor.reshape || pads_tiles)
      config.lack("image_mean", "this class needs three channels");
    tensor.order.channels = 1;
  }
}

bool read_float_pixels(const Config& config, const ModelSpec& spec) {
  if (!config.flag("float_pixels")) return false;
  if (config.match() != Match::torchvision) {
    config.lack("float_pixels", "Pillow resizes only bytes, so it needs the torchvision match");
  }
  if (!spec.float_images.with_torchvision) config.lack("float_pixels", "this class has a way of its own with floats");
  return true;
}

}  // namespace

Normalization read_normalization(const Config& config, const std::string& prefix) {
  const double rescale = config.flag("do_rescale") ? config.number("rescale_factor") : 1;
  const bool normalize = config.flag("do_normalize");
  const auto mean = normalize ? config.channels(prefix + "image_mean") : std::array{0.0, 0.0, 0.0};
  const auto deviation = normalize ? config.channels(prefix + "image_std") : std::array{1.0, 1.0, 1.0};
  if (std::ranges::count(deviation, 0.0) != 0) config.reject(prefix + "image_std", "it must not be 0");
  try {
    return make_normalization(mean, deviation, rescale);
  } catch (const std::invalid_argument& error) {
    refuse("{}: {}", config.name(), error.what());
  }
}

int read_tower_patch(Config& config) {
  for (const char* path : {"model.patch_size", "model.encoder.patch_size", "model.vision_config.patch_size"}) {
    config.adopt("patch_size", path);
  }
  if (!config.is_set("patch_size")) return 0;
  const Size patch = config.extent("patch_size");
  if (patch.width != patch.height) config.reject("patch_size", "it must be a square");
  return patch.width;
}

std::span<const ModelSpec> model_specs() {
  // Never destroyed, since other threads may outlive `main`.
  static const auto* const specs = [] {
    auto* all = new std::vector<ModelSpec>;
#define TILEFEED_FAMILY(name) std::ranges::move(name##_specs(), std::back_inserter(*all));
#include "models/families.inc"
#undef TILEFEED_FAMILY
    return all;
  }();
  return *specs;
}

const ModelSpec* spec_of_class(std::string_view name) { return find_class(name).spec; }

std::string why_unsupported(std::string_view name) {
  for (const auto& [classes, reason] : unsupported_classes()) {
    if (std::ranges::none_of(classes, std::bind_front(spells, name))) continue;
    return fmt::format("that class is not supported, because {}; {}", reason, kSeeTheList);
  }
  return std::string(kSeeTheList);
}

ModelFiles load_model(const std::string& model) {
  std::vector<std::string_view> names;
  for (const ModelSpec& spec : model_specs()) {
    for (const PresetSpec& preset : spec.presets) {
      if (model == preset.name) return {.image = {"the preset " + model, preset_config(spec, preset)}};
      names.push_back(preset.name);
    }
  }
  if (model.size() >= PATH_MAX) refuse("unknown model \"{}\": it is too long for a path", bounded(model));
  if (std::filesystem::exists(model)) return read_model_files(model);
  if (const auto cached = find_in_hub_cache(model)) return read_model_files(*cached);
  refuse("unknown model \"{}\": it is not in the hub cache, and it is no folder, file or preset; the presets are {}",
         model, fmt::join(names, ", "));
}

RecipeData read_recipe(Config& config, Match match) {
  const auto [spec, name] = find_spec(config);
  if (!name.empty()) config.impose(fmt::format(R"({{"image_processor_type": "{}ImageProcessor"}})", name));
  for (const std::string_view defaults : spec->defaults) config.set_defaults(defaults);
  if (!spec->normalizes_itself) config.set_defaults(kCommonDefaults);
  config.set_match(spec->only_torchvision ? Match::torchvision : match);
  if (spec->is_legacy && match == Match::torchvision) {
    refuse("{}: transformers has {} only for Pillow, so the match must be pillow13 or pillow12", config.name(), name);
  }
  RecipeData recipe = spec->read(config);
  recipe.takes_floats = read_float_pixels(config, *spec);
  recipe.match = config.match();
  recipe.whitens_key = read_whitens_key(config, *spec);
  if (!spec->normalizes_itself) {
    read_channels(config, recipe);
    recipe.normalization = read_normalization(config);
    recipe.normalizes = config.flag("do_normalize");
  }
  recipe.settings = config.effective();
  return recipe;
}

}  // namespace tilefeed::detail
