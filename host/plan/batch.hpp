// From each image's geometry to tensors, packed or padded, and the work that fills them.
#pragma once

#include "plan/recipe_data.hpp"

namespace tilefeed::detail {

/// Far above any memory, and low enough that no offset overflows.
inline constexpr double kMaxOutputBytes = 0x1p62;

/// `make_plan`. If `order` is given, every tensor has it in place of its native one.
Plan plan_batch(const Recipe& recipe, std::span<const Size> sizes, const std::optional<TileOrder>& order,
                const PlanOptions& options);

/// A plan for one image of `plan`, with that image's part of each tensor. Those are flat, and may be empty.
Plan part_of(const Plan& plan, std::size_t image);

/// What one image adds to all the tensors together.
std::size_t bytes_of_image(const Plan& plan, std::size_t image);

}  // namespace tilefeed::detail
