#include "cuda/schedule/float_brick_size.hpp"

#include <algorithm>
#include <cmath>

namespace tilefeed::detail {
namespace {

// Costs are in warp instructions.
constexpr double kFloatBrickCost = 250 * kFloatWarps;
constexpr double kStripCost = 70 * kFloatWarps;
constexpr double kLoadCost = 60 * kFloatWarps;  // 32 columns of a strip.
constexpr double kColumnsCost = 45;             // 4 columns of a strip, without their taps.
constexpr double kColumnsTapCost = 25;
constexpr double kPixelsCost = 70;  // 32 output pixels, without their taps.
constexpr double kPixelsTapCost = 12;
constexpr double kFloatIdleWarpCost = 0.25;  // Other blocks use most of the time that a warp waits at a barrier.
constexpr double kFloatDrainBricks = 48;     // The GPU idles as a launch drains, for longer the larger its bricks are.

constexpr int kWidest = 128;
constexpr int kTallest = 256;

struct Side {
  int outputs = 0;
  int inputs = 0;
  int bricks = 0;
};

/// Sides up to `unit`, and then multiples of it that lie further apart as they grow.
std::vector<Side> float_candidates(const FloatWeights& weights, int unit, int most) {
  std::vector<Side> all;
  const auto next = [unit](int side) { return side < unit ? side + 1 : side + round_up(side / 24 + 1, unit); };
  for (int side = 1; side <= most && (all.empty() || all.back().bricks > 1); side = next(side)) {
    const std::vector<Range> spans = float_spans(weights, side);
    all.push_back({side, std::ranges::max(spans, {}, &Range::count).count, static_cast<int>(spans.size())});
  }
  return all;
}

}  // namespace

std::vector<Range> float_spans(const FloatWeights& weights, int side) {
  std::vector<Range> spans;
  for (std::size_t first = 0; first < weights.begin.size(); first += side) {
    const int end = weights.end[std::min(first + side, weights.end.size()) - 1];
    spans.push_back({weights.begin[first], end - weights.begin[first]});
  }
  return spans;
}

std::optional<FloatBricks> choose_float_bricks(const FloatWeights& across, const FloatWeights& down, int planes,
                                               int shared_bytes) {
  std::optional<FloatBricks> best;
  double least = INFINITY;
  const std::vector<Side> heights = float_candidates(down, 1, kTallest);
  for (const Side& x : float_candidates(across, 4, kWidest)) {
    const int busy = ceil_div(x.outputs, 4);
    const double warps = busy + kFloatIdleWarpCost * (round_up(busy, kFloatWarps) - busy);
    const double strip =
        kStripCost + ceil_div(x.inputs, 32) * kLoadCost + warps * (kColumnsCost + across.stride * kColumnsTapCost);
    for (const Side& y : heights) {
      const std::int64_t floats = std::int64_t{x.inputs} * strip_column_floats(planes) +
                                  std::int64_t{y.inputs} * planes * result_row_floats(x.outputs);
      if (floats > shared_bytes / 4) continue;
      const double brick = kFloatBrickCost + ceil_div(y.inputs, kStripRows) * strip +
                           ceil_div(x.outputs * y.outputs, 32) * (kPixelsCost + down.stride * kPixelsTapCost);
      const double cost = brick * (1.0 * x.bricks * y.bricks + kFloatDrainBricks);
      if (cost >= least) continue;
      least = cost;
      best = {{x.outputs, y.outputs}, {x.inputs, y.inputs}, static_cast<int>(4 * floats)};
    }
  }
  return best;
}

}  // namespace tilefeed::detail
