// From what a user calls a model to its spec and its recipe.
#pragma once

#include <span>
#include <string>

#include "models/spec.hpp"

namespace tilefeed::detail {

/// Those of every line in families.inc.
std::span<const ModelSpec> model_specs();

/// The spec of a class such as "ViTImageProcessorFast" or "ViTFeatureExtractor", or null.
const ModelSpec* spec_of_class(std::string_view name);

/// The end of an error message for a class that has no spec.
std::string why_unsupported(std::string_view name);

/// `model` is a preset's name, or else a folder, a file, or the id of a model in the local hub cache.
/// @throws std::invalid_argument if it is none of them, or a file is too large.
/// @throws std::runtime_error if a file cannot be read.
ModelFiles load_model(const std::string& model);

/// @throws std::invalid_argument if the config names no class that is known, or the family refuses a setting.
RecipeData read_recipe(Config& config, Match match);

}  // namespace tilefeed::detail
