#include "tilefeed/recipe.hpp"

#include "config/files.hpp"
#include "config/presets.hpp"
#include "config/registry.hpp"
#include "plan/family.hpp"
#include "plan/values.hpp"

namespace tilefeed {
namespace {

Recipe from_documents(const detail::Documents& documents, const ConfigOptions& options) {
  detail::Config config(documents, options.overrides);
  return Recipe(detail::read_recipe(config, options.match));
}

}  // namespace

std::vector<Preset> presets() {
  std::vector<Preset> list;
  for (const detail::PresetConfig& preset : detail::preset_configs()) list.push_back({preset.name, preset.models});
  return list;
}

Recipe Recipe::from_config(const std::string& model, const ConfigOptions& options) {
  return from_documents(detail::load_documents(model), options);
}

Recipe Recipe::from_json(std::string_view json, const ConfigOptions& options) {
  return from_documents({.image = {"the config", std::string(json)}}, options);
}

const std::string& Recipe::settings() const { return data_->settings; }

Recipe::Recipe(detail::RecipeData data) {
  const detail::Normalization normalization = data.match == Match::torchvision
                                                  ? detail::as_torchvision(data.normalization, data.normalizes)
                                                  : data.normalization;
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::u8}) {
    data.values[static_cast<std::size_t>(dtype)] =
        std::make_shared<const detail::Values>(detail::make_values(normalization, dtype));
  }
  data_ = std::make_shared<const detail::RecipeData>(std::move(data));
}

}  // namespace tilefeed
