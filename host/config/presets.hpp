// Models that need no file.
#pragma once

#include <span>
#include <string_view>

namespace tilefeed::detail {

struct PresetConfig {
  std::string_view name;
  std::string_view models;  ///< Those that have these settings.
  std::string_view json;    ///< A preprocessor_config.json, or a processor_config.json that nests one.
};

std::span<const PresetConfig> preset_configs();

}  // namespace tilefeed::detail
