// What each row or column of bricks holds at each level, and the windows in which its passes read that.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cuda/schedule/chains.hpp"
#include "program/weights.hpp"

namespace tilefeed::detail {

using ChainWeights = std::span<const std::shared_ptr<const Weights>>;

std::vector<Span> make_spans(const ChainPlan& chain, ChainWeights weights, Axis axis);

struct Groups {
  std::vector<Group> all;
  int slices = 1;
};

/// The groups of pass `index`, for the spans along its axis. Sets their `first_group`.
Groups make_groups(std::span<Span> spans, int index, Axis axis, const Weights& weights);

}  // namespace tilefeed::detail
