// Where the pixels of an inset come from, for the CPU and CUDA back ends.
#pragma once

#include <algorithm>
#include <bit>

#include "program/program.hpp"

namespace tilefeed::detail {

/// The coordinate in [0, extent) that mirrors at both edges show at `coordinate`.
TILEFEED_HOST_DEVICE constexpr int reflected(int coordinate, int extent, bool skips_edge) {
  const int repeated = skips_edge && extent > 1 ? 0 : 1;
  const int period = 2 * (extent - 1 + repeated);
  const int folded = (coordinate < 0 ? -repeated - coordinate : coordinate) % period;
  return folded < extent ? folded : period - repeated - folded;
}

/// The coordinate in [0, extent) that an inset shows at `coordinate`, or -1 where it shows its colour.
TILEFEED_HOST_DEVICE constexpr int shown_at(int coordinate, int extent, const Inset& inset) {
  if (coordinate >= 0 && coordinate < extent) return coordinate;
  return inset.mirrored ? reflected(coordinate, extent, inset.skips_edge) : -1;
}

/// Whether the channels of a gray pixel stay equal.
inline bool keeps_gray(const Inset& inset) { return std::ranges::count(inset.colour, inset.colour[0]) == 3; }

inline bool keeps_gray(const Normalization& normalization) {
  const auto alike = [](const std::array<float, 3>& channels) {
    const auto bits = std::bit_cast<std::array<std::uint32_t, 3>>(channels);
    return bits[0] == bits[1] && bits[0] == bits[2];
  };
  return alike(normalization.mean) && alike(normalization.std);
}

/// The planes that a program computes for a source that has `planes`. A coloured border turns a gray image into three,
/// and so do floats that are made differently for each channel.
inline int planes_computed(const ImageProgram& program, int planes) {
  const auto adds_colour = [](const Canvas& canvas) {
    return (canvas.inset && !keeps_gray(*canvas.inset)) || (canvas.floats && !keeps_gray(canvas.floats->before));
  };
  return std::ranges::any_of(program.canvases, adds_colour) ? 3 : planes;
}

}  // namespace tilefeed::detail
