// Classes whose values follow from no Normalization, which the kernels look up in a table.
#include <string>

#include "on_device.hpp"
#include "plan/recipe_data.hpp"

namespace tilefeed::test {
namespace {

using OwnValues = GpuTest;

Recipe llama4(int side) {
  return Recipe::from_json(R"({"image_processor_type": "Llama4ImageProcessor", "max_patches": 4, "size": )" +
                           std::to_string(side) + "}");
}

void check(CudaPreprocessor& gpu, const Recipe& recipe, const PlanOptions& options) {
  const std::vector images{noise_image({131, 77}, 1), noise_image({40, 33}, 2, PixelFormat::gray)};
  const Plan plan = make_plan(recipe, sizes_of(images), options);
  ASSERT_TRUE(plan.workload().work.front().values->is_own_table);
  const DeviceImages device(images);
  const auto expected = reference_output(plan, images);
  const GuardedOutput direct(plan);
  gpu.run(plan, device.views, direct.span(), nullptr);
  EXPECT_TRUE(same_bits(plan, direct.download(), expected));

  const CudaPlan prepared = gpu.prepare(plan, nullptr);
  const DeviceBuffer workspace(prepared.workspace_bytes());
  const GuardedOutput output(plan);
  prepared.run(device.views, output.span(), workspace.span(), nullptr);
  EXPECT_TRUE(same_bits(plan, output.download(), expected));
}

TEST_F(OwnValues, EveryWidthOfStoreInEveryDType) {
  CudaPreprocessor gpu;
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
    for (const int side : {56, 42, 35}) {
      SCOPED_TRACE(side);
      check(gpu, llama4(side), {.dtype = dtype});
    }
  }
}

TEST_F(OwnValues, TablesWithOneNormalisationAreCachedApart) {
  CudaPreprocessor gpu;
  for (int slope = 1; slope <= 24; ++slope) {  // The cache holds fewer.
    detail::RecipeData data = llama4(16).data();
    data.tensors.front().own_values = [slope](const detail::Normalization& stated, DType dtype) {
      return detail::make_values(stated, dtype,
                                 [slope](int c, int byte) { return static_cast<float>(byte * slope + c); });
    };
    check(gpu, Recipe(std::move(data)), {});
  }
}

}  // namespace
}  // namespace tilefeed::test
