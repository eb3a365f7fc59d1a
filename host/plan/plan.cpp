#include "tilefeed/plan.hpp"

#include "base/error.hpp"
#include "plan/batch.hpp"
#include "program/values.hpp"

namespace tilefeed {
namespace {

std::optional<detail::TileOrder> order_for(const detail::RecipeData& recipe, Layout layout) {
  if (layout == Layout::native) return std::nullopt;
  if (layout == Layout::chw) return detail::TileOrder{};
  if (recipe.patch_size == 0)
    detail::refuse("the patches layout needs a patch size, and this model's settings have none");
  return detail::TileOrder{.patch = recipe.patch_size};
}

}  // namespace

Recipe::Recipe(detail::RecipeData data) {
  for (detail::TensorRule& tensor : data.tensors) {
    const detail::Normalization stated = tensor.normalization.value_or(data.normalization);
    const detail::Normalization used =
        data.match == Match::torchvision ? detail::as_torchvision(stated, data.normalizes) : stated;
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::u8}) {
      const auto index = static_cast<std::size_t>(dtype);
      // Tensors that share their values also share launches on the GPU.
      const auto& shared = data.tensors.front().values[index];
      const bool is_shared = shared && !tensor.normalization && !data.tensors.front().normalization;
      tensor.values[index] =
          is_shared ? shared : std::make_shared<const detail::Values>(detail::make_values(used, dtype));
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
