// GLM-5's size: within a range of tokens, and then filled with black up to whole blocks.
#pragma once

#include "models/patch_rows.hpp"

namespace tilefeed::detail {

struct Glm5Budget {
  double block = 0;
  double least_pixels = 0;  ///< Both bounds count every frame.
  double most_pixels = 0;
  double frames = 1;
  double whole_frames = 1;  ///< `frames`, rounded to whole steps.

  Fitted operator()(Size source) const;
};

/// For an image, whose copies in a temporal patch would cancel out. `frames` is 1.
Glm5Budget read_glm5_budget(const Config& config, const PatchRows& rows);

}  // namespace tilefeed::detail
