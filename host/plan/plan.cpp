#include "tilefeed/plan.hpp"

#include "base/error.hpp"
#include "plan/batch.hpp"
#include "program/values.hpp"

namespace tilefeed {
namespace {

std::optional<detail::TileOrder> order_for(const detail::RecipeData& recipe, Layout layout) {
  if (layout == Layout::native) return std::nullopt;
  const bool reversed = recipe.tensors.front().order.reversed;  // A model that takes blue first does in any layout.
  if (layout == Layout::chw) return detail::TileOrder{.reversed = reversed};
  if (recipe.patch_size == 0)
    detail::refuse("the patches layout needs a patch size, and this model's settings have none");
  return detail::TileOrder{.patch = recipe.patch_size, .reversed = reversed};
}

bool has_common_values(const detail::TensorRule& tensor) { return !tensor.normalization && !tensor.own_values; }

detail::Values values_of(const detail::RecipeData& recipe, const detail::TensorRule& tensor, DType dtype) {
  const detail::Normalization stated = tensor.normalization.value_or(recipe.normalization);
  if (tensor.own_values) return tensor.own_values(stated, dtype);
  const bool folds = recipe.match == Match::torchvision;
  return detail::make_values(folds ? detail::as_torchvision(stated, recipe.normalizes) : stated, dtype);
}

}  // namespace

Recipe::Recipe(detail::RecipeData data) {
  const detail::TensorRule& first = data.tensors.front();
  for (detail::TensorRule& tensor : data.tensors) {
    // Tensors that share their values also share launches on the GPU.
    if (&tensor != &first && has_common_values(tensor) && has_common_values(first)) {
      tensor.values = first.values;
      continue;
    }
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::u8}) {
      tensor.values[static_cast<std::size_t>(dtype)] =
          std::make_shared<const detail::Values>(values_of(data, tensor, dtype));
    }
  }
  data_ = std::make_shared<const detail::RecipeData>(std::move(data));
}

const std::string& Recipe::settings() const { return data_->settings; }

Plan make_plan(const Recipe& recipe, std::span<const Size> sizes, const PlanOptions& options) {
  return detail::plan_batch(recipe, sizes, order_for(recipe.data(), options.layout), options);
}

Plan::Plan(detail::PlanData data)
    : data_(std::make_shared<const detail::PlanData>(std::move(data))), workload_(&data_->workload) {}
DType Plan::dtype() const { return workload_->dtype; }
const std::vector<std::int64_t>& Plan::shape() const { return data_->tensors.front().shape; }
std::size_t Plan::output_bytes() const { return workload_->output_bytes(); }
const std::vector<TensorInfo>& Plan::tensors() const { return data_->tensors; }
const std::vector<ImageInfo>& Plan::images() const { return data_->images; }

}  // namespace tilefeed
