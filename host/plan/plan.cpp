#include "tilefeed/plan.hpp"

#include "plan/batch.hpp"
#include "plan/error.hpp"

namespace tilefeed {
namespace {

detail::TileOrder order_for(const detail::RecipeData& recipe, Layout layout) {
  if (layout == Layout::native) return recipe.native_order;
  if (layout == Layout::chw) return {};
  if (recipe.patch_size == 0)
    detail::refuse("the patches layout needs a patch size, and this model's settings have none");
  return {.patch = recipe.patch_size};
}

}  // namespace

Plan make_plan(const Recipe& recipe, std::span<const Size> sizes, const PlanOptions& options) {
  return detail::plan_batch(recipe, sizes, order_for(recipe.data(), options.layout), options);
}

Plan::Plan(detail::PlanData data) : data_(std::make_shared<const detail::PlanData>(std::move(data))) {}
DType Plan::dtype() const { return data_->values->dtype; }
const std::vector<std::int64_t>& Plan::shape() const { return data_->shape; }
std::size_t Plan::output_bytes() const { return data_->output_bytes; }
const std::vector<ImageInfo>& Plan::images() const { return data_->images; }

}  // namespace tilefeed
