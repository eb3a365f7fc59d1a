#pragma once

#include <cstdint>

namespace tilefeed::detail {

/// A component blended onto white, rounded to nearest as Pillow's `alpha_composite` does. Device code calls it too.
constexpr std::uint8_t on_white(unsigned value, unsigned alpha) {
  return static_cast<std::uint8_t>((value * alpha + 255 * (255 - alpha) + 127) / 255);
}

}  // namespace tilefeed::detail
