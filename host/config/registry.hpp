// From the class that a config names to its family.
#pragma once

#include "config/config.hpp"
#include "plan/family.hpp"

namespace tilefeed::detail {

/// Sets the class's defaults, reads the geometry's settings, and fills in `family`, `patch_size`, the order and the
/// batching. `read_recipe` then adds the match and the normalisation, for which the defaults hold `image_mean` and
/// `image_std`. `do_resize`, `do_rescale`, `do_normalize` and `rescale_factor` have their usual defaults already.
using FamilyReader = RecipeData(Config& config);

FamilyReader read_bit;
FamilyReader read_clip;
FamilyReader read_deit;
FamilyReader read_gemma3;
FamilyReader read_got_ocr2;
FamilyReader read_granite_docling;
FamilyReader read_idefics3;
FamilyReader read_llava_next;
FamilyReader read_pixtral;
FamilyReader read_qwen2_vl;
FamilyReader read_siglip;
FamilyReader read_siglip2;
FamilyReader read_vit;

/// For `Config::set_defaults`.
inline constexpr std::string_view kClipStatistics =
    R"({"image_mean": [0.48145466, 0.4578275, 0.40821073], "image_std": [0.26862954, 0.26130258, 0.27577711]})";

/// The vision tower's patch size, from `patch_size` or config.json, or 0 if neither has it.
int read_tower_patch(Config& config);

/// @throws std::invalid_argument if the config names no class that is known, or the family refuses a setting.
RecipeData read_recipe(Config& config, Match match);

}  // namespace tilefeed::detail
