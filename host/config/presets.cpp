// Each preset lists what differs from its class's defaults.
#include "config/presets.hpp"

#include <array>

namespace tilefeed::detail {
namespace {

constexpr std::array kPresets{
    PresetConfig{"smolvlm", "SmolVLM-256M and -500M, SmolVLM2-256M and -500M, SmolDocling, granite-docling-258M", R"({
      "image_processor_type": "Idefics3ImageProcessor", "size": {"longest_edge": 2048},
      "max_image_size": {"longest_edge": 512}, "image_seq_len": 64, "patch_size": 16})"},
};

}  // namespace

std::span<const PresetConfig> preset_configs() { return kPresets; }

}  // namespace tilefeed::detail
