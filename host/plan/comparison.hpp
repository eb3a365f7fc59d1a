#pragma once

#include "plan/recipe_data.hpp"
#include "tilefeed/compare.hpp"

namespace tilefeed::detail {

/// Names element `index` of the output, where two tensors hold these bits.
Difference describe_difference(const PlanData& plan, std::int64_t index, std::uint32_t actual, std::uint32_t expected);

}  // namespace tilefeed::detail
