// Batches in the forms that no processor gives, and so no golden covers, and what a plan refuses.
#include "plan/batch.hpp"

#include <algorithm>

#include "support/support.hpp"

namespace tilefeed::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

Recipe model(const std::string& name, const std::string& overrides = "{}") {
  return Recipe::from_config(name, {.overrides = overrides});
}

std::vector<Recipe> small_recipes() {
  return {Recipe::smolvlm({.longest_edge = 48, .tile_size = 16, .patch_size = 8}),
          model("qwen2-vl", R"({"max_pixels": 9000})"),
          model("llava-next", R"({"size": 28, "crop_size": 28, "image_grid_pinpoints": [[28, 56], [84, 56]]})"),
          model("siglip2-naflex", R"({"max_num_patches": 11})"), model("pixtral")};
}

std::vector<Image> ragged_images() {
  return {noise_image({70, 20}, 1), noise_image({33, 90}, 2), noise_image({70, 20}, 3)};
}

TEST(Batch, PackedIsEachImageAloneInTurn) {
  const std::vector<Image> images = ragged_images();
  for (const Recipe& recipe : small_recipes()) {
    for (const Layout layout : {Layout::native, Layout::chw, Layout::patches}) {
      Bytes expected;
      for (const Image& image : images) {
        const Plan alone = make_plan(recipe, std::array{image.layout.size}, {.layout = layout});
        std::ranges::copy(reference_output(alone, {image}), std::back_inserter(expected));
      }
      const Plan plan = make_plan(recipe, sizes_of(images), {.layout = layout});
      std::size_t bytes = element_bytes(plan.dtype());
      for (const std::int64_t extent : plan.shape()) bytes *= extent;
      ASSERT_EQ(bytes, expected.size()) << recipe.settings();
      EXPECT_TRUE(same_bits(plan, reference_output(plan, images), expected)) << recipe.settings();
    }
  }
}

TEST(Batch, PaddedWritesEveryByteWholeOrInParts) {
  const std::vector<Image> images = ragged_images();
  for (const Recipe& recipe : small_recipes()) {
    for (const Layout layout : {Layout::native, Layout::patches}) {
      const Plan plan = make_plan(recipe, sizes_of(images), {DType::bf16, layout, true, {0, 1, 0, 2, 0}});
      Bytes whole(plan.output_bytes(), std::byte{0x11});
      run_reference(plan, views_of(images), whole);
      Bytes parts(plan.output_bytes(), std::byte{0x22});
      for (std::size_t i = 0; i < images.size(); ++i) {
        const ImageInfo& info = plan.images()[i];
        run_cpu(detail::part_of(plan, i), std::array{images[i].view()},
                std::span(parts).subspan(info.offset_bytes, info.bytes));
      }
      EXPECT_TRUE(same_bits(plan, parts, whole)) << recipe.settings();
    }
  }
}

TEST(Batch, RaggedShapes) {
  const std::array<Size, 2> sizes{{{32, 16}, {16, 48}}};
  EXPECT_THAT(make_plan(model("pixtral"), sizes).shape(), ElementsAre(5 * 768));
  EXPECT_THAT(make_plan(model("pixtral"), std::span(sizes).first(1)).shape(), ElementsAre(1, 3, 16, 32));
  EXPECT_THAT(make_plan(model("pixtral"), sizes, {.layout = Layout::patches}).shape(), ElementsAre(5, 768));
  EXPECT_THAT(make_plan(model("pixtral"), sizes, {.padded = true}).shape(), ElementsAre(2, 3, 48, 32));
}

TEST(Batch, APixelMaskHoldsOneValueForEachTile) {
  const Plan plan = make_plan(Recipe::smolvlm({.tile_size = 2, .split = false}), std::array{Size{9, 9}},
                              {.dtype = DType::u8, .padded = true, .images_per_sample = {0, 1}});
  EXPECT_EQ(plan.images().front().tile_offset, 1);
  const SideOutput mask = plan.side_outputs().back();
  EXPECT_THAT(mask, FieldsAre("pixel_attention_mask", ElementsAre(2, 1, 2, 2), ElementsAre(0, 1), SideType::i64, 4));
  std::array<std::int64_t, 8> values{};
  values.fill(7);
  mask.write(std::as_writable_bytes(std::span(values)));
  EXPECT_THAT(values, ElementsAre(0, 0, 0, 0, 1, 1, 1, 1));
  EXPECT_THAT([&] { mask.write(std::as_writable_bytes(std::span(values).first(7))); }, refuses("needs 64"));

  for (const int tile : {0, 1}) {
    Bytes changed(plan.output_bytes());
    changed[tile * 12 + 6] = std::byte{1};
    const Difference found = compare(plan, changed, Bytes(plan.output_bytes())).first.value_or(Difference{});
    EXPECT_EQ(std::tuple(found.tile, found.channel, found.y, found.x), std::tuple(tile, 1, 1, 0));
  }
}

TEST(Batch, RefusesWithTheCause) {
  struct Case {
    const char* model;
    const char* overrides;
    std::vector<Size> sizes;
    PlanOptions options;
    const char* cause;
  };
  const char* unresized = R"({"do_resize": false})";
  const std::vector<Case> cases{
      {"smolvlm", "{}", {{9, 9}}, {.images_per_sample = {2, -1}}, "a sample has -1 images"},
      {"smolvlm", "{}", {{9, 9}}, {.images_per_sample = {0}}, "hold 0 images in all, but the batch has 1"},
      {"qwen2-vl", "{}", {{9, 9}, {10, 2001}}, {}, "image 1 (10x2001): its aspect ratio is 200.1"},
      {"qwen2-vl", unresized, {{28, 42}}, {}, "multiple of 28"},
      {"qwen2-vl", "{}", {{56, 56}, {84, 56}}, {.layout = Layout::chw, .padded = true}, "tiles of 56x56 and 84x56"},
      {"siglip2-naflex", unresized, {{16, 17}}, {}, "multiple of 16"},
      {"siglip2-naflex", unresized, {{16, 16}, {272, 256}}, {.padded = true}, "1 and 272 patches"},
      {"siglip2-naflex", "{}", {{9, 9}}, {.layout = Layout::chw, .padded = true}, "no chw layout"},
      {"pixtral", "{}", {{3000, 2}}, {}, "resized to 1024x0"},
      {"llava-next", R"({"size": {"longest_edge": 224}})", {{9, 9}}, {}, "size is"},
  };
  for (const Case& bad : cases) {
    EXPECT_THAT([&] { make_plan(model(bad.model, bad.overrides), bad.sizes, bad.options); }, refuses(bad.cause));
  }
}

TEST(Batch, QwensBoundsHaveTwoNames) {
  const auto side = [](const std::string& keys, const std::string& overrides) {
    const Recipe recipe = Recipe::from_json(R"({"image_processor_type": "Qwen2_5_VLImageProcessor", )" + keys + "}",
                                            {.overrides = overrides});
    return make_plan(Recipe::from_json(recipe.settings()), std::array{Size{2800, 2800}}).images().front().resized.width;
  };
  const std::string both = R"("size": {"shortest_edge": 9, "longest_edge": 3136}, "max_pixels": 12544)";
  EXPECT_EQ(side(both, "{}"), 112);
  EXPECT_EQ(side(both, R"({"max_pixels": 78400})"), 280);
  EXPECT_EQ(side(both, R"({"size.longest_edge": 78400})"), 280);
  EXPECT_EQ(side(R"("size": {"min_pixels": 9, "max_pixels": 9}, "min_pixels": 9, "max_pixels": 12544)", "{}"), 112);
  EXPECT_EQ(side(R"("size": null, "max_pixels": 12544)", "{}"), 112);
  EXPECT_THAT([&] { side(R"("size": {"min_pixels": 9, "max_pixels": 9})", "{}"); }, refuses("is missing"));
}

TEST(Batch, Siglip2ProcessorPassesItsOwnBudget) {
  const auto rows = [](const std::string& keys) {
    const Recipe recipe = Recipe::from_json(R"({"image_processor_type": "Siglip2ImageProcessor", )" + keys + "}");
    return make_plan(recipe, std::array{Size{9, 9}}, {.padded = true}).shape()[1];
  };
  EXPECT_EQ(rows(R"("max_num_patches": 1024)"), 1024);
  EXPECT_EQ(rows(R"("max_num_patches": 1024, "processor_class": "Siglip2Processor")"), 256);
  EXPECT_THAT([&] { rows(R"("processor_class": "Lfm2VlProcessor")"); }, refuses("Lfm2VlProcessor"));
}

TEST(Batch, PixtralsPatchIsItsProcessors) {
  const auto side = [](const std::string& json) {
    return make_plan(Recipe::from_json(json), std::array{Size{9, 9}}).images().front().resized.width;
  };
  const std::string image = R"({"image_processor_type": "PixtralImageProcessor", "patch_size": 14})";
  const auto inside = [&](const std::string& keys) {
    return side(R"({"image_processor": )" + image + ", " + keys + "}");
  };
  EXPECT_EQ(side(image), 14);
  EXPECT_EQ(inside(R"("processor_class": "PixtralProcessor")"), 16);
  EXPECT_EQ(inside(R"("processor_class": "PixtralProcessor", "patch_size": 10, "spatial_merge_size": 3)"), 30);
  EXPECT_THAT([&] { inside(R"("processor_class": "OtherProcessor")"); }, refuses("OtherProcessor"));
}

}  // namespace
}  // namespace tilefeed::test
