// Where the pixels of an inset come from, for the CPU and CUDA back ends.
#pragma once

#include <algorithm>

#include "program/program.hpp"

namespace tilefeed::detail {

/// The coordinate in [0, extent) that an inset shows at `coordinate`, or -1 where it shows its colour.
TILEFEED_HOST_DEVICE constexpr int shown_at(int coordinate, int extent, bool mirrored) {
  if (coordinate >= 0 && coordinate < extent) return coordinate;
  if (!mirrored) return -1;
  const int folded = (coordinate < 0 ? -1 - coordinate : coordinate) % (2 * extent);
  return folded < extent ? folded : 2 * extent - 1 - folded;
}

/// The planes that a program computes for a source that has `planes`. A coloured border turns a gray image into three.
inline int planes_computed(const ImageProgram& program, int planes) {
  const auto adds_colour = [](const Canvas& canvas) {
    return canvas.inset && std::ranges::count(canvas.inset->colour, canvas.inset->colour[0]) != 3;
  };
  return std::ranges::any_of(program.canvases, adds_colour) ? 3 : planes;
}

}  // namespace tilefeed::detail
