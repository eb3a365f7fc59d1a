// Statuses, messages, and structs of other releases.
#include <cstring>

#include "owned.hpp"

namespace tilefeed::test {
namespace {

template <class Function, class... Arguments>
void expect_failure(tilefeed_status status, const char* cause, Function function, Arguments... arguments) {
  tilefeed_error error{};
  EXPECT_EQ(function(arguments..., &error), status) << cause;
  EXPECT_THAT(error.message, testing::HasSubstr(cause));
  EXPECT_EQ(function(arguments..., nullptr), status);
}

template <class... Arguments>
void expect_refusal(const char* cause, Arguments... arguments) {
  expect_failure(TILEFEED_INVALID_ARGUMENT, cause, arguments...);
}

/// The structs of release 1 of the library, which programs that are already built rely on.
TEST(CApi, NoStructHasShrunk) {
  EXPECT_THAT((std::array{sizeof(tilefeed_image), sizeof(tilefeed_recipe_options), sizeof(tilefeed_plan_options),
                          sizeof(tilefeed_clip), sizeof(tilefeed_plan_info), sizeof(tilefeed_image_info),
                          sizeof(tilefeed_clip_info), sizeof(tilefeed_tensor_info), sizeof(tilefeed_decode_options)}),
              testing::Pointwise(testing::Ge(), std::array<std::size_t, 9>{48, 24, 40, 40, 48, 64, 88, 48, 56}));
}

TEST(CApi, AFailureHasAStatusAndACauseAndMakesNoHandle) {
  const auto kept = made(tilefeed_recipe_free, tilefeed_recipe_from_config, "clip", nullptr);
  tilefeed_recipe* recipe = kept.get();
  expect_refusal("unknown model \"none\"", tilefeed_recipe_from_config, "none", nullptr, &recipe);
  EXPECT_EQ(recipe, nullptr);
  expect_refusal("model is NULL", tilefeed_recipe_from_config, nullptr, nullptr, &recipe);
  expect_refusal("handle is NULL", tilefeed_recipe_from_config, "clip", nullptr, nullptr);
  tilefeed_video_recipe* video = nullptr;
  expect_refusal("is not supported", tilefeed_video_recipe_from_json,
                 R"({"video_processor_type": "VideoLlama3VideoProcessor"})", nullptr, &video);
  tilefeed_document* document = nullptr;
  expect_failure(TILEFEED_DECODE_ERROR, "missing.png", tilefeed_document_open, "missing.png", nullptr, &document);
  tilefeed_gpu* gpu = nullptr;
  expect_failure(TILEFEED_CUDA_ERROR, "", tilefeed_gpu_open, 9999, 0, &gpu);

  tilefeed_plan* plan = nullptr;
  const tilefeed_size size{9, 9};
  const tilefeed_plan_options integers{sizeof integers, TILEFEED_I64};
  expect_refusal("dtype is 4; it must be from 0 to 3", tilefeed_plan_images, kept.get(), &size, 1, &integers, &plan);
  expect_refusal("sizes is NULL", tilefeed_plan_images, kept.get(), nullptr, 1, nullptr, &plan);
  expect_refusal("empty", tilefeed_plan_images, kept.get(), nullptr, 0, nullptr, &plan);
}

TEST(CApi, ARefusedRunWritesNothing) {
  const auto plan = c_plan("clip", {{9, 9}});
  const Image pixels = noise_image({9, 9}, 1);
  tilefeed_image image = c_image(pixels);
  const Bytes untouched(std::size_t{3} * 224 * 224 * 4, std::byte{7});
  Bytes output = untouched;
  expect_refusal("output", tilefeed_run_cpu, plan.get(), &image, 1, output.data(), output.size() - 1, 1);
  expect_refusal("output is NULL", tilefeed_run_cpu, plan.get(), &image, 1, nullptr, output.size(), 1);
  expect_refusal("plan is NULL", tilefeed_run_cpu, nullptr, &image, 1, output.data(), output.size(), 1);
  image.format = -1;
  expect_refusal("format is -1", tilefeed_run_cpu, plan.get(), &image, 1, output.data(), output.size(), 1);
  image.struct_size = 0;
  expect_refusal("struct_size is 0", tilefeed_run_cpu, plan.get(), &image, 1, output.data(), output.size(), 1);
  EXPECT_TRUE(output == untouched);
  tilefeed_image_info info{sizeof info};
  expect_refusal("there is no image 1; there are 1", tilefeed_plan_image, plan.get(), 1, &info);
}

template <class Struct>
struct Grown {
  Struct known;
  std::int64_t added = 0;
};

TEST(CApi, AStructOfALaterReleaseWorksUnlessItSetsANewMember) {
  const auto plan = c_plan("clip", {{9, 9}, {9, 9}});
  const std::array pixels{noise_image({9, 9}, 1), noise_image({9, 9}, 2)};
  const Bytes expected = c_output(plan, {c_image(pixels[0]), c_image(pixels[1])});
  std::array<Grown<tilefeed_image>, 2> images{{{c_image(pixels[0])}, {c_image(pixels[1])}}};
  for (auto& image : images) image.known.struct_size = sizeof image;
  Bytes output(expected.size());
  call(tilefeed_run_cpu, plan.get(), &images[0].known, 2, output.data(), output.size(), 1);
  EXPECT_TRUE(output == expected);
  images[1].added = 1;
  expect_refusal("upgrade tilefeed", tilefeed_run_cpu, plan.get(), &images[0].known, 2, output.data(), output.size(),
                 1);

  Grown<tilefeed_plan_info> info{{sizeof info}, 5};
  call(tilefeed_plan_describe, plan.get(), &info.known);
  EXPECT_EQ(std::tuple(info.known.struct_size, info.known.image_count, info.added), std::tuple(sizeof info, 2, 0));
}

TEST(CApi, ALongMessageIsCutBetweenCharacters) {
  std::string name;
  for (int i = 0; i < 80; ++i) name += "頁";
  for (const std::string start : {"a", "ab", "abc"}) {
    std::string path = start;
    for (int i = 0; i < 6; ++i) path += "/" + name;
    tilefeed_document* document = nullptr;
    tilefeed_error error{};
    ASSERT_EQ(tilefeed_document_open(path.c_str(), nullptr, &document, &error), TILEFEED_DECODE_ERROR);
    ASSERT_GE(std::strlen(error.message), sizeof error.message - 3);
    EXPECT_THAT(error.message, testing::EndsWith("頁"));
  }
}

}  // namespace
}  // namespace tilefeed::test
