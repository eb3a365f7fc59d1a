// From a model's folder or file to its JSON text.
#pragma once

#include <filesystem>
#include <optional>

#include "config/config.hpp"

namespace tilefeed::detail {

/// For video, a folder's video_preprocessor_config.json takes the place of its preprocessor_config.json.
enum class Medium { image, video };

/// `path` is one config file, a model's folder, or a hub cache's `models--org--name` folder.
/// @throws std::invalid_argument if a folder has no config, or a file is too large.
/// @throws std::runtime_error if a file cannot be read.
ModelFiles read_model_files(const std::filesystem::path& path, Medium medium = Medium::image);

/// The folder of a hub id such as "org/name" in this machine's hub cache, if it is there. Nothing is downloaded.
std::optional<std::filesystem::path> find_in_hub_cache(std::string_view id);

}  // namespace tilefeed::detail
