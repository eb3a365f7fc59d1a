// The colour of the border that several classes put around an image: their mean, as bytes.
#pragma once

#include "config/config.hpp"

namespace tilefeed::detail {

/// Each of the three means at `key`, times 255 and truncated. A mean that is null gives the gray `otherwise`.
std::array<int, 3> read_mean_colour(const Config& config, std::string_view key, int otherwise);

}  // namespace tilefeed::detail
