// From what a user calls a model to the text of its files.
#pragma once

#include <filesystem>

#include "config/config.hpp"

namespace tilefeed::detail {

/// `model` is a preset's name, or else a folder or a file.
/// @throws std::invalid_argument if it is none of them, or a file is too large.
/// @throws std::runtime_error if a file cannot be read.
Documents load_documents(const std::filesystem::path& model);

}  // namespace tilefeed::detail
