#include "cuda/schedule/brick_size.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "program/filters.hpp"

namespace tilefeed::detail {
namespace {

// Costs are in warp instructions, counted in the compiled kernel's SASS.
constexpr double kBrickCost = 500 + 100 * kBrickWarps;
constexpr double kStageCost = 45 * kBrickWarps;
constexpr double kBlockCost = 32;  // 16 x 16 components, without their slices.
constexpr double kSliceCost = 12;
constexpr double kStreamedSliceCost = 24;
constexpr double kGroupCost = 30;
constexpr double kGroupSliceCost = 20;
constexpr double kIdleWarpCost = 0.5;  // Other blocks use some of the time that a warp waits at a barrier.
constexpr double kLoadedByteCost = 0.08;
constexpr double kStreamedFetchCost = 60;  // Bringing a streamed slice from L2, once for each brick.
/// A byte of scratch is written and read, and a batch's scratch does not fit in L2.
constexpr double kScratchTraffic = 2;
constexpr double kRowCost = 4;  // A row that starts or ends inside a sector.
/// An SM idles as a launch drains, for this much of a brick's time. Charging that makes one page fill the GPU.
constexpr double kDrainBricks = 0.18;
constexpr double kWasteful = 1.7;

constexpr int kLargestSide = 1024;
// A cap on sides: too large for any shared memory, but too small to overflow.
constexpr int kLargestLevel = 1 << 16;
constexpr double kMostFragmentBytes = 64.0 * 1048576;  // Beyond it an image is a sliver, and the plain kernel serves.

double scale_of(const Pass& pass) { return static_cast<double>(pass.in) / pass.out; }
double support_of(const Pass& pass) { return filter_radius(pass.filter) * std::max(scale_of(pass), 1.0); }

/// An upper bound on the inputs that any `outputs` consecutive outputs weigh.
int inputs_under(const Pass& pass, int outputs) {
  const double span = (outputs - 1) * scale_of(pass) + 2 * support_of(pass) + 1;
  return static_cast<int>(std::min<double>({span, 1.0 * pass.in, kLargestLevel}));
}

int slices_of(const Pass& pass) {
  // A window along x starts at a multiple of 4, so up to 3 inputs before the first that it needs.
  const int skew = pass.axis == Axis::x ? 3 : 0;
  return ceil_div(inputs_under(pass, std::min(pass.count, kGroupOutputs)) + skew, kSliceInputs);
}

/// A block takes as long as its instructions or its tensor cores' work, whichever is longer.
double block_cost(Axis axis, int slices, const Machine& machine) {
  return std::max(kBlockCost + slices * (slices > most_held_slices(axis) ? kStreamedSliceCost : kSliceCost),
                  slices * 2 * kLimbs * machine.mma_cost);
}

int along(Size size, Axis axis) { return axis == Axis::x ? size.width : size.height; }

/// Upper bounds on what bricks of one side hold along one axis.
struct Extents {
  int side = 0;
  int bricks = 0;
  std::array<int, kMaxPasses + 1> levels{};
};

Extents extents_of(const ChainShape& shape, Axis axis, int side) {
  const int divided = shape.brick_level();
  const int whole = along(shape.size_at(divided), axis);
  Extents extents{.side = side, .bricks = ceil_div(whole, side)};
  int count = extents.levels[shape.levels() - 1] = std::min(side, whole);
  if (shape.forks && shape.passes.back().axis == axis) {
    const Pass& fork = shape.passes.back();
    const double scale = scale_of(fork);
    const int unit = axis == Axis::x ? kWidestVector : 1;
    const bool shares_edges = fork.first == 0 && fork.in % fork.out == 0 && side % (unit * (fork.in / fork.out)) == 0;
    const double reach = support_of(fork) - scale / 2 + (shares_edges ? 0 : unit * scale / 2 + 1);
    const auto halo = static_cast<int>(std::ceil(std::min<double>(reach, kLargestLevel)));
    count = std::min(side + round_up(halo, unit) + halo, whole);
    extents.levels[divided + 1] = static_cast<int>(
        std::min<double>({side / scale + (shares_edges ? 0 : unit + 1), 1.0 * fork.count, kLargestLevel}));
  }
  for (int level = divided; level >= 0; --level) {
    extents.levels[level] = count;
    if (level > 0 && shape.passes[level - 1].axis == axis) count = inputs_under(shape.passes[level - 1], count);
  }
  const bool stays_aligned = side % 16 == 0 && std::none_of(shape.passes.begin(), shape.passes.end(),
                                                            [](const Pass& pass) { return pass.axis == Axis::x; });
  if (axis == Axis::x && !stays_aligned) {
    for (int level = 0; level < shape.levels(); ++level) {
      extents.levels[level] = std::min(extents.levels[level] + shape.load_alignment() - 1, shape.input.width);
      if (level + 1 < shape.levels() && shape.passes[level].axis == axis) break;
    }
  }
  return extents;
}

/// The brick sides to try: multiples of a unit, further apart as they grow, until one brick covers the axis.
std::vector<Extents> candidates(const ChainShape& shape, Axis axis) {
  const int granule = along(shape.granule, axis);
  const int unit = granule > 1 ? std::lcm(granule, axis == Axis::x ? kWidestVector : 1) : axis == Axis::x ? 16 : 8;
  std::vector<Extents> all;
  for (int side = unit; side <= kLargestSide; side += round_up(side / 24 + 1, unit)) {
    const Extents extents = extents_of(shape, axis, side);
    if (!all.empty() && all.back().bricks == 1) break;
    all.push_back(extents);
  }
  return all;
}

class Model {
 public:
  Model(const ChainShape& shape, const Machine& machine) : shape_(shape), machine_(machine) {
    std::transform(shape.passes.begin(), shape.passes.end(), slices_.begin(), slices_of);
  }

  [[nodiscard]] std::int64_t shared_bytes(const Extents& x, const Extents& y) const {
    std::array<int, 2> buffers{};
    for (int level = 0; level < shape_.levels(); ++level) {
      if (std::int64_t{x.levels[level] + 32} * (y.levels[level] + 16) > 1 << 20) return INT64_MAX;
      const Axis axis = level + 1 < shape_.levels() ? shape_.passes[level].axis : Axis::x;
      const int bytes = level_bytes({x.levels[level], y.levels[level]}, shape_.planes, axis, slices_[level]);
      buffers[level % 2] = std::max(buffers[level % 2], bytes);
    }
    return buffers[0] + buffers[1];
  }

  [[nodiscard]] double cost(const Extents& x, const Extents& y) const {
    const int planes = shape_.planes;
    double work = y.levels[0] * (planes * x.levels[0] * kLoadedByteCost + kRowCost);
    for (int level = 1; level < shape_.levels(); ++level) {
      const Size out{x.levels[level], y.levels[level]};
      work += split_pass(shape_.passes[level - 1].axis, slices_[level - 1], out, planes, machine_).cost;
    }
    work += y.side * planes * kRowCost;
    const double fixed = kBrickCost + shape_.levels() * kStageCost;
    const Size whole = shape_.size_at(shape_.brick_level());
    const double full_bricks = std::max(1.0 * whole.width / x.side, 1.0) * std::max(1.0 * whole.height / y.side, 1.0);
    const double bricks = 1.0 * x.bricks * y.bricks;
    const double idle_bricks = kDrainBricks * machine_.sms;
    return full_bricks * work + bricks * fixed + idle_bricks * (work + fixed) + scratch_cost();
  }

  /// What the chain would cost with no halo and no overhead.
  [[nodiscard]] double least_cost() const {
    double cost = components(0) * kLoadedByteCost + scratch_cost();
    for (int level = 1; level < shape_.levels(); ++level)
      cost += components(level) / 256 * block_cost(shape_.passes[level - 1].axis, slices_[level - 1], machine_);
    return cost;
  }

  [[nodiscard]] bool fragments_fit(const Extents& x, const Extents& y) const {
    double bytes = 0;
    for (int level = 1; level < shape_.levels(); ++level) {
      const Extents& extents = shape_.passes[level - 1].axis == Axis::x ? x : y;
      bytes +=
          1.0 * extents.bricks * ceil_div(extents.levels[level], kGroupOutputs) * fragment_bytes(slices_[level - 1]);
    }
    return bytes <= kMostFragmentBytes;
  }

 private:
  [[nodiscard]] double components(int level) const {
    const Size size = shape_.size_at(level);
    return 1.0 * size.width * size.height * shape_.planes;
  }
  [[nodiscard]] double scratch_cost() const {
    return shape_.writes_scratch ? components(shape_.levels() - 1) * kScratchTraffic * machine_.byte_cost : 0;
  }

  const ChainShape& shape_;
  const Machine& machine_;
  std::array<int, kMaxPasses + 1> slices_{};
};

}  // namespace

Size ChainShape::size_at(int level) const {
  Size size = input;
  for (int i = 0; i < level; ++i) (passes[i].axis == Axis::x ? size.width : size.height) = passes[i].count;
  return size;
}

Buffer buffer_for(Size size, int planes) {
  const int line_blocks = ceil_div(planes * size.height, 16);
  return {.column_stride = (16 * line_blocks + 1) * 16, .plane_stride = 16 * size.height, .line_blocks = line_blocks};
}

int level_bytes(Size size, int planes, Axis axis, int slices) {
  const int window = slices * kSliceInputs;
  const int columns = ceil_div(std::max(size.width, axis == Axis::x ? window : 0), 16);
  // A window along y that is longer than the plane runs on past the last line, and so does a sink's last band.
  const int overrun = std::max(axis == Axis::y ? window : 0, 16) * 16;
  return columns * buffer_for(size, planes).column_stride + overrun;
}

PassSplit split_pass(Axis axis, int slices, Size out, int planes, const Machine& machine) {
  const bool along_x = axis == Axis::x;
  const int groups = ceil_div(along_x ? out.width : out.height, kGroupOutputs);
  const int blocks = ceil_div(along_x ? planes * out.height : out.width, 16);
  const double per_block = block_cost(axis, slices, machine) * (along_x ? 1 : planes);
  const double per_group = kGroupCost + (slices > most_held_slices(axis) ? 0 : slices * kGroupSliceCost);
  const double traffic = groups * slices * (slices > most_held_slices(axis) ? kStreamedFetchCost : 0);
  PassSplit best{.cost = INFINITY};
  for (int bits = 0; kBrickWarps % (1 << bits) == 0; ++bits) {
    const int most_groups = ((groups << bits) + kBrickWarps - 1) / kBrickWarps;
    const double slowest = most_groups * (per_group + ((blocks + (1 << bits) - 1) >> bits) * per_block);
    const double busy = groups * (per_group * (1 << bits) + blocks * per_block);
    const double cost = busy + kIdleWarpCost * (slowest * kBrickWarps - busy) + traffic;
    if (cost < best.cost) best = {bits, cost};
  }
  return best;
}

std::optional<BrickChoice> choose_brick_size(const ChainShape& shape, const Machine& machine) {
  const int shared_bytes = machine.shared_bytes;
  if (shape.levels() > kMaxPasses + 1) return std::nullopt;
  const Model model(shape, machine);
  const std::vector<Extents> widths = candidates(shape, Axis::x);
  std::optional<BrickChoice> best;
  int fitting = static_cast<int>(widths.size());
  for (const Extents& y : candidates(shape, Axis::y)) {
    while (fitting > 0 && model.shared_bytes(widths[fitting - 1], y) > shared_bytes) --fitting;
    // Apart from rounding effects a wider brick is cheaper, so only the widest few that fit are tried.
    for (int i = std::max(fitting - 4, 0); i < fitting; ++i) {
      const Extents& x = widths[i];
      const double cost = model.cost(x, y);
      if ((!best || cost < best->cost) && model.shared_bytes(x, y) <= shared_bytes && model.fragments_fit(x, y)) {
        best = {{x.side, y.side}, cost};
      }
    }
  }
  if (best) best->wasteful = best->cost > kWasteful * model.least_cost();
  return best;
}

}  // namespace tilefeed::detail
