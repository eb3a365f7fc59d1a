#include <set>

#include "program/workload.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

VideoRecipe every_frame_of_qwen3() { return VideoRecipe::from_config("qwen3-vl", R"({"do_sample_frames": false})"); }

TEST(Clips, AllFramesShareOneProgramButALastOneThatIsRepeated) {
  for (const auto& [frames, programs] : {std::pair{2000, 1}, {2001, 2}}) {
    const VideoPlan planned = make_video_plan(every_frame_of_qwen3(), std::array{Clip{{640, 360}, frames}});
    std::set<const detail::ImageProgram*> used;
    for (const detail::Work& work : planned.plan.workload().work) used.insert(work.program.get());
    EXPECT_EQ(std::ssize(used), programs);
    EXPECT_EQ(std::ssize(planned.plan.images()), frames);
  }
}

TEST(Clips, ADifferenceIsFoundInItsOwnFrame) {
  const Plan plan = make_video_plan(every_frame_of_qwen3(), std::array{Clip{{64, 32}, 4}}, {.dtype = DType::u8}).plan;
  const Bytes expected(plan.output_bytes());
  Bytes actual = expected;
  // In the second step's first patch: past red's two planes and green's first, on the third row.
  actual[plan.output_bytes() / 2 + std::size_t{3} * 256 + 35] = std::byte{1};
  const Difference first = compare(plan, actual, expected).first.value();
  EXPECT_EQ(std::tuple(first.image, first.tile, first.channel, first.y, first.x), std::tuple(3, 3, 1, 2, 3));
}

TEST(Clips, ARefusalNamesTheClipAndTheCause) {
  const auto planning = [](const char* model, Clip clip) {
    return [=] { make_video_plan(VideoRecipe::from_config(model), std::array{Clip{{64, 64}, 99, 25}, clip}); };
  };
  EXPECT_THAT(planning("qwen3-vl", {{64, 64}, 0}), refuses("clip 1 (0 frames of 64x64): it must have from 1 to"));
  EXPECT_THAT(planning("qwen3-vl", {{64, 64}, 1}), refuses("clip 1 (1 frames of 64x64): it needs at least 2 frames"));
  EXPECT_THAT(planning("qwen3-vl", {{9999, 32}, 4}), refuses("9999x32): its aspect ratio is"));
  EXPECT_THAT(planning("glm-4v", {{64, 64}, 9}), refuses("it needs the clip's rate"));
  EXPECT_THAT(planning("glm-4v", {{64, 64}, 9, NAN}), refuses("its rate is nan"));
  EXPECT_THAT(planning("gemma4", {{64, 64}, 9}), refuses("would sample 32 of its frames"));
  EXPECT_THAT(planning("clip", {}), refuses("the presets for video are"));
  EXPECT_THAT([] { make_video_plan(every_frame_of_qwen3(), {}); }, refuses("the batch is empty"));
}

}  // namespace
}  // namespace tilefeed::test
