#include "cli/model.hpp"

#include "plan/error.hpp"

namespace tilefeed::cli {
namespace {

Recipe smolvlm(const ModelOptions& options) {
  if (options.size) detail::refuse("--size is for --model square, but the model is {}", options.name);
  SmolVlmSettings settings{.split = !options.no_split, .match = options.match};
  settings.patch_size = options.patch.value_or(settings.patch_size);
  return Recipe::smolvlm(settings);
}

Recipe square(const ModelOptions& options) {
  const SquareSettings defaults;
  return Recipe::square(
      {.size = options.size.value_or(defaults.size), .patch_size = options.patch.value_or(defaults.patch_size)});
}

struct Preset {
  const char* name;
  Recipe (*make)(const ModelOptions&);
};

constexpr std::array kPresets{Preset{"smolvlm", smolvlm}, Preset{"square", square}};

Recipe recipe_for(const ModelOptions& options) {
  std::string names;
  for (const Preset& preset : kPresets) {
    if (options.name == preset.name) return preset.make(options);
    names.append(names.empty() ? "" : ", ").append(preset.name);
  }
  detail::refuse("unknown model \"{}\"; the models are: {}", options.name, names);
}

}  // namespace

Model::Model(const ModelOptions& options) : recipe_(recipe_for(options)), output_(options.output) {}

Plan Model::plan(std::span<const Size> sizes) const { return make_plan(recipe_, sizes, output_); }

Plan Model::plan(const std::string& name, Size size) const {
  try {
    return plan({&size, 1});
  } catch (const std::invalid_argument& error) {
    detail::refuse("{}: {}", name, error.what());
  }
}

}  // namespace tilefeed::cli
