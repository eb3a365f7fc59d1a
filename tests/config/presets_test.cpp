// How the CUDA back end would run each preset, which takes no GPU to tell.
#include "cuda/schedule/image_tables.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

constexpr int kH100Bytes = 74 << 10;

void expect_tensor_cores(const Recipe& recipe) {
  for (const Size size : {Size{1240, 1754}, Size{2550, 3300}, Size{4032, 3024}, Size{640, 480}, Size{1080, 2400}}) {
    const Plan plan = make_plan(recipe, std::array{size}, {.padded = true});
    for (const detail::ChainLaunch& chain :
         detail::make_tables(*plan.workload().work[0].program, 3, kH100Bytes).chains) {
      // A fill has no pass, and nothing to multiply.
      EXPECT_TRUE(chain.kernel != detail::Kernel::plain || chain.pass_count == 0) << size.width << "x" << size.height;
    }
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
