// What LLaVA's Processor and LLaVA-NeXT's share.
#pragma once

#include "config/config.hpp"

namespace tilefeed::detail {

/// The Processor's `patch_size`, or else the tower's, or 0 if neither is known.
int read_llava_patch(Config& config);

/// 1 if the model drops the tower's first feature, and otherwise 0.
int read_dropped_tokens(Config& config);

/// The tokens that a view has beside its patches. It is -1 if the model drops a feature that the tower never added.
int read_extra_tokens(Config& config);

}  // namespace tilefeed::detail
