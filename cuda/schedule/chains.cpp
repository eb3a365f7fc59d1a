#include "cuda/schedule/chains.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "program/inset.hpp"

namespace tilefeed::detail {
namespace {

constexpr double kChainCost = 1140;  // For each SM: a share of one more launch, in BrickChoice's unit.
constexpr double kPlainCost = 1e15;  // So high that the plain kernel is chosen only as a last resort.
constexpr int kLargestGranule = 64;
constexpr int kFillWidth = 256;
constexpr int kFillPixels = 8192;  // In one brick.

struct Piece {
  ChainShape shape;
  std::optional<Size> brick;
};

struct Cut {
  std::vector<Piece> pieces;
  double cost = std::numeric_limits<double>::infinity();
  bool wasteful = true;
};

std::int64_t area(Size size) { return std::int64_t{size.width} * size.height; }

/// The cheapest way to run `shape`, whole or in pieces. A fork stays with the level that it comes from.
Cut cut(const ChainShape& shape, const Machine& machine) {
  Cut best;
  if (const std::optional<BrickChoice> choice = choose_brick_size(shape, machine)) {
    best = {{{shape, choice->brick}}, choice->cost + kChainCost * machine.sms, choice->wasteful};
  } else if (shape.passes.size() <= 1 && !shape.forks) {
    best = {{{shape, std::nullopt}}, kPlainCost};
  }
  for (int level = 1; best.wasteful && level < shape.brick_level(); ++level) {
    // If the chain already runs in bricks, it is cut only at a level that is clearly smaller than its result. That
    // bounds the scratch.
    if (best.cost < kPlainCost && area(shape.size_at(level)) > area(shape.size_at(shape.brick_level())) * 3 / 4)
      continue;
    const auto middle = shape.passes.begin() + level;
    ChainShape tail = shape;
    tail.input = shape.size_at(level);
    tail.passes = {middle, shape.passes.end()};
    tail.reads_scratch = true;
    Cut pieces = cut({shape.input, {shape.passes.begin(), middle}, shape.planes, shape.reads_scratch, true}, machine);
    const Cut rest = cut(tail, machine);
    pieces.pieces.insert(pieces.pieces.end(), rest.pieces.begin(), rest.pieces.end());
    pieces.cost += rest.cost;
    pieces.wasteful = pieces.wasteful || rest.wasteful;
    if (pieces.cost < best.cost) best = std::move(pieces);
  }
  return best;
}

Size size_of(const Rect& rect) { return {rect.width, rect.height}; }

class Planner {
 public:
  Planner(const ImageProgram& program, int planes, const Machine& machine)
      : canvases_(program.canvases),
        planes_(planes_computed(program, planes)),
        machine_(machine),
        has_float_source_(program.has_float_source),
        inputs_(canvases_.size()) {
    std::vector<std::optional<Placement>> placements(canvases_.size());
    for (const Placement& placement : program.placements) {
      if (placement.content == Content::canvas) {
        placements[placement.canvas] = placement;
      } else {
        add_fill(placement);
      }
    }
    for (std::size_t i = 0; i < canvases_.size(); ++i) add_canvas(static_cast<int>(i), placements[i]);
  }

  ChainPlans plans;

 private:
  /// As bricks, a fill shares the launch of the resizes.
  void add_fill(const Placement& placement) {
    const Size size = size_of(placement.rect);
    const int width = std::min(round_up(size.width, kWidestVector), kFillWidth);
    const Size brick{width, std::min(round_up(kFillPixels / width, kBandRows), size.height)};
    const bool has_bricks = machine_.shared_bytes > 0 && !is_position(placement.content);
    plans.chains.push_back({.shape = {.input = size, .planes = 3},
                            .brick = has_bricks ? std::optional(brick) : std::nullopt,
                            .placement = placement});
  }

  void add_canvas(int index, const std::optional<Placement>& placement) {
    const Canvas& canvas = canvases_[index];
    std::vector<int> children;
    for (int i = index + 1; i < static_cast<int>(canvases_.size()); ++i) {
      if (canvases_[i].parent == index) children.push_back(i);
    }
    if (!placement && children.empty()) return;

    ChainInput input = canvas.parent == kSource ? ChainInput{.region = canvas.region} : inputs_[index];
    if (canvas.floats) {
      const bool reads_floats = input.scratch ? input.scratch->component_bytes != 1 : has_float_source_;
      add_floats({input, reads_floats, planes_, canvas, *canvas.floats, placement}, children);
      return;
    }
    if (canvas.inset) {
      const ChainShape copy{size_of(canvas.inset->window), {}, planes_, input.scratch.has_value(), true};
      input = store(plans.chains.emplace_back(ChainPlan{.input = input, .shape = copy, .inset = canvas.inset}));
    }
    ChainShape shape{size_of(input.region), canvas.passes, planes_, input.scratch.has_value(), !children.empty()};
    if (placement) shape.granule = {granule_of(placement->destination.x), granule_of(placement->destination.y)};
    const Cut chosen =
        placement && children.size() == 1 ? cut_with_child(shape, canvases_[children[0]]) : cut(shape, machine_);
    for (const auto& [piece, brick] : chosen.pieces) {
      ChainPlan& chain = plans.chains.emplace_back(ChainPlan{.input = input, .shape = piece, .brick = brick});
      if (piece.writes_scratch) input = store(chain);
    }
    plans.chains.back().placement = placement;
    for (const int child : children) {
      inputs_[child] = input;
      if (plans.chains.back().shape.forks) {
        canvases_[child].passes.erase(canvases_[child].passes.begin());
      } else {
        inputs_[child].region = canvases_[child].region;
      }
    }
  }

  void add_floats(FloatCanvas floats, std::span<const int> children) {
    if (!children.empty()) {
      floats.scratch = {plans.scratch_bytes, floats.canvas.size, planes_, sizeof(float)};
      plans.scratch_bytes += floats.scratch->bytes();
    }
    for (const int child : children) {
      inputs_[child] = {floats.scratch, canvases_[child].region, floats.input.wave + floats.waves()};
    }
    plans.float_canvases.push_back(std::move(floats));
  }

  /// Gives the chain's last level a place in scratch, and returns that as the input of a later chain.
  ChainInput store(ChainPlan& chain) {
    const Size size = chain.shape.size_at(chain.shape.levels() - 1);
    chain.scratch = {plans.scratch_bytes, size, planes_};
    plans.scratch_bytes += chain.scratch->bytes();
    return {chain.scratch, {0, 0, size.width, size.height}, chain.input.wave + 1};
  }

  /// Runs the first pass of an only child while its parent is on the chip, if that beats storing the parent.
  [[nodiscard]] Cut cut_with_child(const ChainShape& shape, const Canvas& child) const {
    const Size size = shape.size_at(shape.levels() - 1);
    if (child.inset || child.floats || child.passes.empty() || size_of(child.region) != size)
      return cut(shape, machine_);
    ChainShape forked = shape;
    forked.passes.push_back(child.passes[0]);
    forked.forks = true;
    Cut together = cut(forked, machine_);
    if (!together.wasteful) return together;
    Cut apart = cut(shape, machine_);
    const double first_pass = cut({size, {child.passes[0]}, planes_, true, true}, machine_).cost;
    return together.cost < apart.cost + first_pass ? together : apart;
  }

  static int granule_of(const AxisStrides& axis) {
    return axis.inner <= kLargestGranule && std::lcm(axis.inner, kWidestVector) <= 2 * kLargestGranule &&
                   axis.inner >= 8
               ? axis.inner
               : 1;
  }

  std::vector<Canvas> canvases_;
  int planes_;
  const Machine& machine_;
  bool has_float_source_;
  std::vector<ChainInput> inputs_;  // The input of each canvas, set once its parent has been planned.
};

/// The brick kernel's offsets have 31 bits, and it divides small numbers only.
bool is_small_enough(const ChainPlan& chain) {
  const ChainShape& shape = chain.shape;
  const Size divided = shape.size_at(shape.brick_level());
  const Size bricks{ceil_div(divided.width, chain.brick->width), ceil_div(divided.height, chain.brick->height)};
  if (area(bricks) > kMostBricks) return false;
  if (chain.scratch && chain.scratch->offset + shape.planes * chain.scratch->plane_stride() > INT32_MAX) return false;
  if (!chain.placement) return true;
  const Rect& rect = chain.placement->rect;
  const Destination& to = chain.placement->destination;
  const auto reach = [](const AxisStrides& axis, int end) {
    return std::min(axis.inner, end) * axis.inner_stride + axis.middle * axis.middle_stride +
           end / axis.inner / axis.middle * axis.outer_stride;
  };
  const std::int64_t first = to.offset + 3 * std::abs(to.channel_stride) + to.copies * to.copy_stride;
  return first + reach(to.x, rect.x + rect.width) + reach(to.y, rect.y + rect.height) <= INT32_MAX;
}

}  // namespace

ChainPlans plan_chains(const ImageProgram& program, int planes, const Machine& machine) {
  ChainPlans plans = Planner(program, planes, machine).plans;
  const bool fits = std::all_of(plans.chains.begin(), plans.chains.end(),
                                [](const ChainPlan& chain) { return !chain.brick || is_small_enough(chain); });
  return fits ? plans : Planner(program, planes, Machine{}).plans;
}

}  // namespace tilefeed::detail
