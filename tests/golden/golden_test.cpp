// Every back end against what the real processors gave.
#include <algorithm>

#include "golden/backends.hpp"
#include "golden/goldens.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

std::int64_t count_tokens(const Plan& plan) {
  std::int64_t tokens = 0;
  for (const ImageInfo& image : plan.images()) tokens += image.tokens;
  return tokens;
}

class Golden : public testing::TestWithParam<std::tuple<Backend, DigestCase>> {};

TEST_P(Golden, HasTheProcessorsBits) {
  const auto& [backend, golden] = GetParam();
  if (backend.needs_gpu) {
    if (const auto reason = cuda_unavailable_reason()) GTEST_SKIP() << *reason;
  }
  const Recipe recipe = golden.recipe.make();
  const Plan padded = make_plan(recipe, golden.sizes, golden.options);
  ASSERT_EQ(padded.shape(), golden.shape);
  if (golden.tokens) {
    EXPECT_EQ(count_tokens(padded), *golden.tokens);
  }
  std::map<std::string, std::string> side_outputs;
  for (const SideOutput& output : padded.side_outputs()) {
    if (golden.side_outputs.contains(output.name)) side_outputs[output.name] = describe(output);
  }
  EXPECT_EQ(side_outputs, golden.side_outputs);

  // With nothing to pad, the packed batch must have the same bits.
  const Plan packed = make_plan(recipe, golden.sizes, {.dtype = golden.options.dtype});
  const Plan& plan = packed.output_bytes() == padded.output_bytes() ? packed : padded;
  std::vector<Image> images;
  images.reserve(golden.sizes.size());
  for (const Size size : golden.sizes) {
    images.push_back({.bytes = make_image(golden.pattern, size, golden.channels),
                      .layout = {.size = size, .format = golden.channels == 1 ? PixelFormat::gray : PixelFormat::rgb}});
  }
  Bytes output(plan.output_bytes(), std::byte{0x5a});
  backend.run(plan, views_of(images), output);
  EXPECT_EQ(sha256(output), golden.sha256)
      << "against the reference back end: " << compare(plan, output, reference_output(plan, images));
}

std::string case_name(const testing::TestParamInfo<Golden::ParamType>& info) {
  return std::get<DigestCase>(info.param).name + "_" + std::get<Backend>(info.param).name;
}

INSTANTIATE_TEST_SUITE_P(Host, Golden,
                         testing::Combine(testing::ValuesIn(kHostBackends), testing::ValuesIn(digest_cases())),
                         case_name);
INSTANTIATE_TEST_SUITE_P(Gpu, Golden, testing::Combine(testing::Values(kGpuBackend), testing::ValuesIn(digest_cases())),
                         case_name);

std::vector<int> resized_sides(const Plan& plan, detail::Axis axis) {
  std::vector<int> sides;
  for (const detail::Canvas& canvas : plan.data().programs.front()->canvases) {
    for (const detail::Pass& pass : canvas.passes) {
      if (pass.axis == axis) sides.push_back(pass.out);
    }
  }
  std::ranges::sort(sides);
  return sides;
}

void check_geometry(const Recipe& recipe, const GeometryRow& row) {
  const auto plan_row = [&] { return make_plan(recipe, std::array{row.size}, {.padded = true}); };
  if (!row.expected) {
    ASSERT_THROW(plan_row(), std::invalid_argument);
    return;
  }
  const Plan plan = plan_row();
  ASSERT_EQ(plan.shape(), row.expected->shape);
  if (row.expected->tokens) {
    ASSERT_EQ(count_tokens(plan), *row.expected->tokens);
  }
  ASSERT_EQ(resized_sides(plan, detail::Axis::x), row.expected->resized_widths);
  ASSERT_EQ(resized_sides(plan, detail::Axis::y), row.expected->resized_heights);
  ASSERT_EQ(side_values(plan, row.expected->side_outputs), row.expected->side_outputs);
}

TEST(GoldenGeometry, EqualsTheProcessors) {
  std::size_t checked = 0;
  for (const GeometryTable& table : geometry_tables()) {
    const Recipe recipe = table.recipe.make();
    for (const GeometryRow& row : table.rows) {
      ASSERT_NO_FATAL_FAILURE(check_geometry(recipe, row))
          << table.name << ", " << row.size.width << "x" << row.size.height;
      ++checked;
    }
  }
  EXPECT_GE(checked, 1000U);
}

void expect_same_plans(const Recipe& recipe, const Recipe& expected_recipe) {
  const std::array<Size, 5> sizes{{{1275, 1650}, {640, 480}, {3000, 200}, {31, 17}, {6000, 4500}}};
  const Plan plan = make_plan(recipe, sizes, {.padded = true});
  const Plan expected = make_plan(expected_recipe, sizes, {.padded = true});
  EXPECT_EQ(plan.shape(), expected.shape());
  EXPECT_EQ(count_tokens(plan), count_tokens(expected));
  EXPECT_EQ(plan.data().values->table, expected.data().values->table);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    EXPECT_TRUE(plan.data().programs[i]->key == expected.data().programs[i]->key) << "image " << i;
  }
}

TEST(GoldenPresets, EqualTheirModelsConfigs) {
  const std::map<std::string, RecipeSource> sources = preset_sources();
  EXPECT_EQ(sources.size(), presets().size());
  for (const Preset& preset : presets()) {
    const std::string name(preset.name);
    SCOPED_TRACE(name);
    ASSERT_TRUE(sources.contains(name)) << "no file in cases/ lists this preset";
    expect_same_plans(Recipe::from_config(name), sources.at(name).make());
  }
}

TEST(GoldenPresets, AreMadeAgainFromTheirSettings) {
  for (const auto& [name, source] : preset_sources()) {
    SCOPED_TRACE(name);
    expect_same_plans(Recipe::from_json(source.make().settings()), source.make());
  }
}

}  // namespace
}  // namespace tilefeed::test
