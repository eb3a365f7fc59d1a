// Where the pixels of an inset come from, for the CPU and CUDA back ends.
#pragma once

#include <algorithm>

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

/// The planes that a program computes for a source that has `planes`. A coloured border turns a gray image into three,
/// and so do floats that are made differently for each channel.
inline int planes_computed(const ImageProgram& program, int planes) {
  const auto differ = [](const auto& channels) { return std::ranges::count(channels, channels[0]) != 3; };
  const auto adds_colour = [&](const Canvas& canvas) {
    return (canvas.inset && differ(canvas.inset->colour)) ||
           (canvas.floats && (differ(canvas.floats->before.mean) || differ(canvas.floats->before.std)));
  };
  return std::ranges::any_of(program.canvases, adds_colour) ? 3 : planes;
}

}  // namespace tilefeed::detail
