// From each image's geometry to one tensor, packed or padded.
#pragma once

#include "plan/family.hpp"

namespace tilefeed::detail {

/// `make_plan`, with `order` in place of the options' layout.
Plan plan_batch(const Recipe& recipe, std::span<const Size> sizes, const TileOrder& order, const PlanOptions& options);

/// A plan to run, whose output is the part of `plan`'s that belongs to one image. Its shape is flat.
Plan part_of(const Plan& plan, std::size_t image);

}  // namespace tilefeed::detail
