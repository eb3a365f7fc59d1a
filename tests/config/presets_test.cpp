// How the CUDA back end would run each preset, which takes no GPU to tell.
#include "cuda/schedule/image_tables.hpp"
#include "support/gpus.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

void expect_tensor_cores(const Recipe& recipe) {
  for (const Size size : {Size{1240, 1754}, Size{2550, 3300}, Size{4032, 3024}, Size{640, 480}, Size{1080, 2400}}) {
    const Plan plan = make_plan(recipe, std::array{size}, {.padded = true});
    for (const detail::ChainLaunch& chain :
         detail::make_tables(*plan.workload().work[0].program, 3, detail::machine_of(test::kH100)).chains) {
      // An inset has no pass, and nothing to multiply.
      EXPECT_TRUE(chain.kernel != detail::Kernel::plain || chain.pass_count == 0) << size.width << "x" << size.height;
    }
  }
}

TEST(Presets, FillInTheLaunchOfTheResizes) {
  const Plan plan = make_plan(Recipe::from_config("llava-next"), std::array{Size{1240, 1754}});
  const detail::ImageProgram& program = *plan.workload().work[0].program;
  ASSERT_GT(std::ranges::count(program.placements, detail::Content::colour, &detail::Placement::content), 0);
  for (const detail::ChainLaunch& chain : detail::make_tables(program, 3, detail::machine_of(kH100)).chains) {
    EXPECT_EQ(chain.kernel, detail::Kernel::bricks);
  }
}

TEST(Presets, ResizeEverydayImagesOnTheTensorCores) {
  for (const Preset& preset : presets()) {
    SCOPED_TRACE(preset.name);
    expect_tensor_cores(Recipe::from_config(std::string(preset.name)));
  }
  expect_tensor_cores(Recipe::from_config("gemma3", {.overrides = R"({"do_pan_and_scan": true})"}));
}

}  // namespace
}  // namespace tilefeed::test
