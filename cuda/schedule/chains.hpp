// Cuts an image's program into chains: as few as shared memory and the halos allow, joined through 8-bit scratch.
#pragma once

#include <optional>
#include <vector>

#include "cuda/schedule/brick_size.hpp"

namespace tilefeed::detail {

/// Planes in an image's scratch, each row padded to 16 bytes.
struct ScratchImage {
  std::int64_t offset = 0;
  Size size;
  int planes = 1;
  int component_bytes = 1;

  [[nodiscard]] std::int64_t row_stride() const { return round_up(size.width * component_bytes, 16); }
  [[nodiscard]] std::int64_t plane_stride() const { return row_stride() * size.height; }
  [[nodiscard]] std::int64_t bytes() const { return round_up<std::int64_t>(plane_stride() * planes, 256); }
};

struct ChainInput {
  std::optional<ScratchImage> scratch;  ///< If empty, the chain reads the source image.
  Rect region;
  int wave = 0;  ///< Chains of one wave do not depend on each other, and may share a launch.
};

struct ChainPlan {
  ChainInput input;
  ChainShape shape;
  std::optional<Size> brick;            ///< If empty, the plain kernel runs the chain.
  std::optional<Placement> placement;   ///< Where the brick level goes in the output, or a fill, which has no input.
  std::optional<ScratchImage> scratch;  ///< Where the last level is stored for a later chain.
  std::optional<Inset> inset{};         ///< If set, the chain has no passes, and copies this window of its input.
};

/// A canvas of floats. `add_float_canvas` cuts it into chains.
struct FloatCanvas {
  ChainInput input;
  bool reads_floats = false;
  int planes = 1;
  Canvas canvas;
  Floats floats;
  std::optional<Placement> placement;
  std::optional<ScratchImage> scratch{};  ///< Where its results are stored for its children.

  /// No chain of the canvas runs this many waves after its input, or later.
  [[nodiscard]] int waves() const {
    return (floats.standardizes ? 4 : 0) + static_cast<int>(floats.blurs.size() + canvas.passes.size()) + 1;
  }
};

struct ChainPlans {
  std::vector<ChainPlan> chains;
  std::vector<FloatCanvas> float_canvases;
  std::int64_t scratch_bytes = 0;
};

ChainPlans plan_chains(const ImageProgram& program, int planes, const Machine& machine);

}  // namespace tilefeed::detail
