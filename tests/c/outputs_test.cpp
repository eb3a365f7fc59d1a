// The C API's plans and pixels, against the reference back end.
#include <map>

#include "owned.hpp"

namespace tilefeed::test {
namespace {

using testing::ElementsAre;

TEST(CApi, EachFormatAndTypeGivesTheReferencesBits) {
  using enum PixelFormat;
  const std::vector<std::pair<tilefeed_format, PixelFormat>> formats{{TILEFEED_RGB, rgb},
                                                                     {TILEFEED_BGR, bgr},
                                                                     {TILEFEED_GRAY, gray},
                                                                     {TILEFEED_RGBA, rgba},
                                                                     {TILEFEED_BGRA, bgra},
                                                                     {TILEFEED_PLANAR_RGB, planar_rgb},
                                                                     {TILEFEED_RGBA_ON_WHITE, rgba_on_white},
                                                                     {TILEFEED_BGRA_ON_WHITE, bgra_on_white}};
  for (const auto& [constant, dtype] : {std::pair{TILEFEED_F32, DType::f32},
                                        {TILEFEED_F16, DType::f16},
                                        {TILEFEED_BF16, DType::bf16},
                                        {TILEFEED_U8, DType::u8}}) {
    const tilefeed_plan_options options{sizeof options, constant};
    const auto plan = c_plan("qwen2.5-vl", {{90, 61}}, &options);
    EXPECT_EQ(filled<tilefeed_tensor_info>(tilefeed_plan_tensor, plan.get(), 0).dtype, constant);
    const Plan expected = make_plan(Recipe::from_config("qwen2.5-vl"), std::array{Size{90, 61}}, {dtype});
    for (const auto& [name, format] : formats) {
      const Image image = noise_image({90, 61}, 1, format, 5, 3);
      EXPECT_TRUE(same_bits(expected, c_output(plan, {c_image(image, name)}), reference_output(expected, {image})));
    }
  }
}

TEST(CApi, EachFormatOfFloatsGivesTheReferencesBits) {
  const char* json = R"({"image_processor_type": "ViTImageProcessor", "size": 20, "float_pixels": true})";
  const tilefeed_recipe_options options{.struct_size = sizeof options, .match = TILEFEED_TORCHVISION};
  const auto recipe = made(tilefeed_recipe_free, tilefeed_recipe_from_json, json, &options);
  const tilefeed_size size{31, 17};
  const auto plan = made(tilefeed_plan_free, tilefeed_plan_images, recipe.get(), &size, 1, nullptr);
  const Plan expected = make_plan(Recipe::from_json(json, {.match = Match::torchvision}), std::array{Size{31, 17}});
  const std::map<PixelFormat, tilefeed_format> names{{PixelFormat::gray_f32, TILEFEED_GRAY_F32},
                                                     {PixelFormat::rgb_f32, TILEFEED_RGB_F32},
                                                     {PixelFormat::planar_rgb_f32, TILEFEED_PLANAR_RGB_F32}};
  Random random(1);
  for (int round = 0; round < 12; ++round) {
    const Image image = random_float_image({31, 17}, random);
    EXPECT_TRUE(same_bits(expected, c_output(plan, {c_image(image, names.at(image.layout.format))}),
                          reference_output(expected, {image})));
  }
}

TEST(CApi, EveryOptionReachesThePlan) {
  const char* overrides = R"({"size.longest_edge": 128, "max_image_size.longest_edge": 64})";
  const std::vector<Image> images{noise_image({30, 300}, 1), noise_image({99, 80}, 2), noise_image({70, 20}, 3)};
  const std::array samples{2, 1};
  for (const auto& [constant, match] : {std::pair{TILEFEED_PILLOW13, Match::pillow13},
                                        {TILEFEED_PILLOW12, Match::pillow12},
                                        {TILEFEED_TORCHVISION, Match::torchvision}}) {
    const tilefeed_recipe_options settings{sizeof settings, overrides, constant};
    const tilefeed_plan_options options{sizeof options, TILEFEED_F32, TILEFEED_PATCHES, 1, samples.data(), 2};
    const Plan expected = make_plan(Recipe::from_config("smolvlm", {overrides, match}), sizes_of(images),
                                    {DType::f32, Layout::patches, true, {2, 1}});
    const Bytes output = c_output(c_plan("smolvlm", {{30, 300}, {99, 80}, {70, 20}}, &options, &settings),
                                  {c_image(images[0]), c_image(images[1]), c_image(images[2])});
    EXPECT_TRUE(same_bits(expected, output, reference_output(expected, images)));
  }
}

TEST(CApi, APlanDescribesAnA4PageAsSmolVlmSplitsIt) {
  const auto plan = c_plan("smolvlm", {{1240, 1754}, {1240, 1754}});
  const std::size_t page_bytes = std::size_t{13} * 3 * 512 * 512 * 4;
  const auto whole = filled<tilefeed_plan_info>(tilefeed_plan_describe, plan.get());
  EXPECT_EQ(std::tuple(whole.output_bytes, whole.image_count, whole.clip_count, whole.tensor_count, whole.tokens),
            std::tuple(2 * page_bytes, 2, 0, 1, 2 * 13 * 64));
  const auto page = filled<tilefeed_image_info>(tilefeed_plan_image, plan.get(), 1);
  EXPECT_THAT((std::array{page.resized.width, page.resized.height, page.tile.width, page.rows, page.cols}),
              ElementsAre(1536, 2048, 512, 4, 3));
  EXPECT_EQ(std::tuple(page.tiles, page.tokens, page.offset_bytes, page.bytes),
            std::tuple(13, 13 * 64, page_bytes, page_bytes));
  const auto tensor = filled<tilefeed_tensor_info>(tilefeed_plan_tensor, plan.get(), 0);
  EXPECT_STREQ(tensor.name, "pixel_values");
  EXPECT_THAT(std::vector(tensor.shape, tensor.shape + tensor.rank), ElementsAre(26, 3, 512, 512));
}

TEST(CApi, AClipIsSampledAndGivesItsGrid) {
  const auto recipe = made(tilefeed_video_recipe_free, tilefeed_video_recipe_from_config, "qwen3-vl", nullptr);
  const tilefeed_clip clip{sizeof clip, {96, 64}, 48, 24};
  const auto plan = made(tilefeed_plan_free, tilefeed_plan_clips, recipe.get(), &clip, 1, nullptr);
  const auto info = filled<tilefeed_clip_info>(tilefeed_plan_clip, plan.get(), 0);
  EXPECT_THAT(std::vector(info.frames, info.frames + info.frame_count), ElementsAre(0, 16, 31, 47));
  EXPECT_EQ(info.timestamps[3], 47.0 / 24);
  EXPECT_THAT(info.grid, ElementsAre(2, 4, 6));
  EXPECT_EQ(filled<tilefeed_plan_info>(tilefeed_plan_describe, plan.get()).tokens, 12);

  std::size_t sides = 0;
  call(tilefeed_plan_side_count, plan.get(), &sides);
  ASSERT_EQ(sides, 1);
  const auto side = filled<tilefeed_tensor_info>(tilefeed_plan_side, plan.get(), 0);
  EXPECT_STREQ(side.name, "video_grid_thw");
  EXPECT_EQ(side.dtype, TILEFEED_I64);
  std::array<std::int64_t, 3> grid{};
  call(tilefeed_plan_write_side, plan.get(), 0, grid.data(), side.bytes);
  EXPECT_THAT(grid, ElementsAre(2, 4, 6));

  std::vector<Image> frames;
  std::vector<tilefeed_image> views;
  for (int seed = 0; seed < 4; ++seed) views.push_back(c_image(frames.emplace_back(noise_image({96, 64}, seed))));
  const Plan expected = make_video_plan(VideoRecipe::from_config("qwen3-vl"), std::array{Clip{{96, 64}, 48, 24}}).plan;
  EXPECT_TRUE(same_bits(expected, c_output(plan, views), reference_output(expected, frames)));
}

TEST(CApi, SettingsMakeTheSameRecipeAgain) {
  const auto first = made(tilefeed_recipe_free, tilefeed_recipe_from_config, "clip", nullptr);
  const auto second =
      made(tilefeed_recipe_free, tilefeed_recipe_from_json, tilefeed_recipe_settings(first.get()), nullptr);
  EXPECT_EQ(tilefeed_recipe_settings(second.get()), Recipe::from_config("clip").settings());
  EXPECT_EQ(tilefeed_version(), version());
}

}  // namespace
}  // namespace tilefeed::test
