#pragma once

#include "models/spec.hpp"

namespace tilefeed::detail {

/// `RecipeData::whitens_key`. `load_image` keeps a file's one transparent colour beside its RGB pixels, and a Pillow
/// processor with `do_convert_rgb` then blends that colour onto white. torchvision's decoder does not keep it.
bool read_whitens_key(const Config& config, const ModelSpec& spec);

}  // namespace tilefeed::detail
