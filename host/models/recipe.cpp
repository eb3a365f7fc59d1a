// The public ways from a model's name or config to its recipe.
#include "tilefeed/recipe.hpp"

#include "models/registry.hpp"

namespace tilefeed {
namespace {

Recipe from_files(const detail::ModelFiles& files, const ConfigOptions& options) {
  detail::Config config(files, options.overrides);
  return Recipe(detail::read_recipe(config, options.match));
}

}  // namespace

std::vector<Preset> presets() {
  std::vector<Preset> list;
  for (const detail::ModelSpec& spec : detail::model_specs()) {
    for (const detail::PresetSpec& preset : spec.presets) list.push_back({preset.name, preset.models});
  }
  return list;
}

Recipe Recipe::from_config(const std::string& model, const ConfigOptions& options) {
  return from_files(detail::load_model(model), options);
}

Recipe Recipe::from_json(std::string_view json, const ConfigOptions& options) {
  return from_files({.image = {"the config", std::string(json)}}, options);
}

}  // namespace tilefeed
