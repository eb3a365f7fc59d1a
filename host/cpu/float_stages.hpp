// The stages that a canvas of floats adds to a pipeline.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "cpu/float_kernels.hpp"
#include "cpu/kernels.hpp"

namespace tilefeed::detail::cpu {

/// One plane of a strip of kFloatRows at most. Its rows hold bytes or floats, as the stage and its input do.
struct FloatStrip {
  int plane = 0;
  int first = 0;                            ///< The first output row.
  const std::uint8_t* const* in = nullptr;  ///< The rows of `FloatStage::inputs_of`.
  std::span<std::uint8_t* const> out;       ///< Aligned to kLineBytes.
  std::uint8_t* scratch = nullptr;          ///< Aligned, and `FloatStage::scratch_bytes` long.
};

struct FloatStage {
  Size size;
  bool holds_floats = true;
  bool keeps_gray = true;  ///< Whether it does the same to every plane.
  std::function<void(const FloatStrip& strip)> compute;
  std::size_t scratch_bytes = 0;
  /// Row `y` reads the rows [begin[y], end[y]) of its input. If these are empty, it reads only row `y`, and a
  /// strip may be any rows.
  std::vector<int> begin{};
  std::vector<int> end{};
  double y_scale = 1;  ///< Height `y` of the input is at `y * y_scale + y_shift` here.
  double y_shift = 0;

  /// The rows of the input that the rows [first, last) read.
  [[nodiscard]] std::pair<int, int> inputs_of(int first, int last) const {
    return begin.empty() ? std::pair{first, last} : std::pair{begin[first], end[last - 1]};
  }
  /// The most inputs that a strip has.
  [[nodiscard]] int most_inputs() const;
};

/// The stages from an input of `size`, which holds bytes unless `reads_floats`, to the results of the passes.
std::vector<FloatStage> float_stages(const Kernels& kernels, const Floats& floats, std::span<const Pass> passes,
                                     Size size, bool reads_floats);

/// The stage that rounds floats to bytes.
FloatStage rounding_stage(Size size);

}  // namespace tilefeed::detail::cpu
