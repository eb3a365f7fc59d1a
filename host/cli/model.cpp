#include "cli/model.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "plan/recipe_data.hpp"

namespace tilefeed::cli {
namespace {

using nlohmann::json;

Recipe square(const ModelOptions& options) {
  if (!options.overrides.empty()) detail::refuse("--set is not for --model square, which takes --size and --patch");
  const SquareSettings defaults;
  return Recipe::square(
      {.size = options.size.value_or(defaults.size), .patch_size = options.patch.value_or(defaults.patch_size)});
}

Recipe recipe_for(const ModelOptions& options) {
  if (options.name == "square") return square(options);
  if (options.size) detail::refuse("--size is for --model square, but the model is {}; use --set size=", options.name);
  return Recipe::from_config(options.name, {.overrides = overrides_of(options), .match = options.match});
}

}  // namespace

std::string overrides_of(const ModelOptions& options) {
  json overrides = json::object();
  if (options.no_split) overrides["do_image_splitting"] = false;
  if (options.patch) overrides["patch_size"] = *options.patch;
  for (const std::string& setting : options.overrides) {
    const std::size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) detail::refuse("--set {}: it must be KEY=VALUE", setting);
    const std::string value = setting.substr(equals + 1);
    overrides[setting.substr(0, equals)] = json::accept(value) ? json::parse(value) : json(value);
  }
  return overrides.dump(-1, ' ', false, json::error_handler_t::replace);
}

Model::Model(const ModelOptions& options) : recipe_(recipe_for(options)), output_(options.output) {}

bool Model::whitens_key() const { return recipe_.data().whitens_key; }

Plan Model::plan(std::span<const Size> sizes) const { return make_plan(recipe_, sizes, output_); }

Plan Model::plan_alone(Size size) const {
  return make_plan(recipe_, {&size, 1}, {.dtype = output_.dtype, .layout = output_.layout, .padded = output_.padded});
}

Plan Model::plan(const std::string& name, Size size) const {
  try {
    return plan_alone(size);
  } catch (const std::invalid_argument& error) {
    detail::refuse("{}: {}", name, error.what());
  }
}

std::string Model::settings() const {
  if (recipe_.settings().empty()) detail::refuse("square has no config; it takes --size and --patch");
  return json::parse(recipe_.settings()).dump(2);
}

std::string describe_tiles(const Plan& plan) {
  std::string text;
  for (const TensorInfo& tensor : plan.tensors()) {
    const TensorPart& part = tensor.parts.front();
    text += fmt::format("{}{} tile{} of {}x{}", text.empty() ? "" : " and ", part.tiles, part.tiles == 1 ? "" : "s",
                        part.tile.width, part.tile.height);
  }
  return text;
}

}  // namespace tilefeed::cli
