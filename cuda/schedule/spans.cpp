#include "cuda/schedule/spans.hpp"

#include <algorithm>
#include <cmath>

namespace tilefeed::detail {
namespace {

Range between(int first, int end) { return {first, end - first}; }

Range inputs_of(Range outputs, const Weights& weights) {
  return between(weights.begin[outputs.first], weights.end[outputs.end() - 1]);
}

/// The outputs of a fork that belong to a brick: those centred in it, to the nearest multiple of `unit`.
Range forked_share(const Pass& fork, Range brick, int unit) {
  const auto edge = [&](int position) {
    if (position == 0) return 0;
    if (position == fork.in) return fork.count;
    const double output = static_cast<double>(position) * fork.out / fork.in - fork.first;
    return std::clamp(static_cast<int>(std::lround(output / unit)) * unit, 0, fork.count);
  };
  return between(edge(brick.first), edge(brick.end()));
}

Span make_span(const ChainPlan& chain, ChainWeights weights, Axis axis, Range brick) {
  const ChainShape& shape = chain.shape;
  const int divided = shape.brick_level();
  Span span{.owned = {brick, brick}};
  Range held = span.levels[shape.levels() - 1] = brick;
  if (shape.forks && shape.passes.back().axis == axis) {
    const int unit = axis == Axis::x ? kWidestVector : 1;  // Keeps the emitted vectors aligned in shared memory.
    const Range share = span.owned[1] = span.levels[divided + 1] = forked_share(shape.passes.back(), brick, unit);
    const Range inputs = share.count > 0 ? inputs_of(share, *weights.back()) : brick;
    held = between(std::min(inputs.first, brick.first) / unit * unit, std::max(inputs.end(), brick.end()));
  }
  for (int level = divided; level >= 0; --level) {
    span.levels[level] = held;
    if (level > 0 && shape.passes[level - 1].axis == axis) held = inputs_of(held, *weights[level - 1]);
  }
  if (axis == Axis::x) {
    for (int level = 0; level < shape.levels(); ++level) {
      span.levels[level] = between(held.first / shape.load_alignment() * shape.load_alignment(), held.end());
      if (level + 1 < shape.levels() && shape.passes[level].axis == axis) break;
    }
  }
  return span;
}

}  // namespace

std::vector<Span> make_spans(const ChainPlan& chain, ChainWeights weights, Axis axis) {
  const Size size = chain.shape.size_at(chain.shape.brick_level());
  const int whole = axis == Axis::x ? size.width : size.height;
  const int side = axis == Axis::x ? chain.brick->width : chain.brick->height;
  std::vector<Span> spans;
  for (int first = 0; first < whole; first += side) {
    spans.push_back(make_span(chain, weights, axis, between(first, std::min(first + side, whole))));
  }
  return spans;
}

Groups make_groups(std::span<Span> spans, int index, Axis axis, const Weights& weights) {
  const int alignment = axis == Axis::x ? 4 : 1;
  Groups groups;
  for (Span& span : spans) {
    span.first_group[index] = static_cast<int>(groups.all.size());
    const Range in = span.levels[index];
    const Range out = span.levels[index + 1];
    for (int first = out.first; first < out.end(); first += kGroupOutputs) {
      const Range inputs = inputs_of(between(first, std::min(first + kGroupOutputs, out.end())), weights);
      const int window = (inputs.first - in.first) / alignment * alignment;
      groups.all.push_back({.window = window, .first_output = first});
      groups.slices = std::max(groups.slices, ceil_div(inputs.end() - in.first - window, kSliceInputs));
    }
  }
  // A window that would end past its buffer starts earlier instead.
  for (const Span& span : spans) {
    const Range in = span.levels[index];
    const int last_window = std::max(round_up(in.count, axis == Axis::x ? 16 : 1) - groups.slices * kSliceInputs, 0);
    const int count = ceil_div(span.levels[index + 1].count, kGroupOutputs);
    for (Group& group : std::span(groups.all).subspan(span.first_group[index], count)) {
      group.window = std::min(group.window, last_window);
      group.first_input = in.first + group.window;
    }
  }
  return groups;
}

}  // namespace tilefeed::detail
