#include "tilefeed/recipe.hpp"

#include "plan/family.hpp"
#include "plan/values.hpp"

namespace tilefeed {

Recipe::Recipe(detail::RecipeData data) {
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::u8}) {
    data.values[static_cast<std::size_t>(dtype)] =
        std::make_shared<const detail::Values>(detail::make_values(data.normalization, dtype));
  }
  data_ = std::make_shared<const detail::RecipeData>(std::move(data));
}

}  // namespace tilefeed
