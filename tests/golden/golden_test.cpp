// Every back end against what the real processors gave.
#include <algorithm>
#include <cmath>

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
  const auto bytes_of = [&](const TensorInfo& tensor) {
    return std::span(output).subspan(tensor.offset_bytes, tensor.bytes);
  };
  EXPECT_EQ(sha256(bytes_of(plan.tensors().front())), golden.sha256)
      << "against the reference back end: " << compare(plan, output, reference_output(plan, images));
  std::map<std::string, TensorDigest> further;
  for (const TensorInfo& tensor : std::span(plan.tensors()).subspan(1)) {
    further[tensor.name] = {tensor.shape, sha256(bytes_of(tensor))};
  }
  EXPECT_EQ(further, golden.further_tensors);
}

std::string case_name(const testing::TestParamInfo<Golden::ParamType>& info) {
  return std::get<DigestCase>(info.param).name + "_" + std::get<Backend>(info.param).name;
}

INSTANTIATE_TEST_SUITE_P(Host, Golden,
                         testing::Combine(testing::ValuesIn(kHostBackends), testing::ValuesIn(digest_cases())),
                         case_name);
INSTANTIATE_TEST_SUITE_P(Gpu, Golden, testing::Combine(testing::Values(kGpuBackend), testing::ValuesIn(digest_cases())),
                         case_name);

// transformers' `convert_to_rgb` is Pillow's `alpha_composite` onto white, which rounds to nearest.
TEST(OnWhite, EveryValueAndOpacityIsBlendedAndRgbaIsNot) {
  std::vector<std::uint8_t> pixels;
  for (int i = 0; i < 256 * 256; ++i)
    pixels.insert(pixels.end(), {static_cast<std::uint8_t>(i), 0, 255, static_cast<std::uint8_t>(i / 256)});
  const Plan plan = make_resize_plan(std::array{Size{256, 256}}, {256, 256});
  for (const Backend& backend : kHostBackends) {
    for (const PixelFormat format : {PixelFormat::rgba, PixelFormat::rgba_on_white, PixelFormat::bgra_on_white}) {
      Bytes output(plan.output_bytes());
      backend.run(plan, std::array{ImageView{pixels.data(), {256, 256}, format}}, output);
      for (int i = 0; i < 256 * 256; ++i) {
        const int opacity = format == PixelFormat::rgba ? 255 : i / 256;
        const double exact = (i % 256 * opacity + 255.0 * (255 - opacity)) / 255;
        const int channel = format == PixelFormat::bgra_on_white ? 2 : 0;
        ASSERT_EQ(std::to_integer<int>(output[3 * i + channel]), std::lround(exact)) << backend.name << " " << i;
      }
    }
  }
}

std::vector<int> resized_sides(const Plan& plan, detail::Axis axis) {
  std::vector<int> sides;
  for (const detail::Work& work : plan.workload().work) {
    for (const detail::Canvas& canvas : work.program->canvases) {
      for (const detail::Pass& pass : canvas.passes) {
        if (pass.axis == axis) sides.push_back(pass.out);
      }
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
  const std::vector<detail::Work>& work = plan.workload().work;
  ASSERT_EQ(work.size(), expected.workload().work.size());
  for (std::size_t i = 0; i < work.size(); ++i) {
    EXPECT_EQ(work[i].values->table, expected.workload().work[i].values->table);
    EXPECT_TRUE(work[i].program->key == expected.workload().work[i].program->key) << "image " << work[i].source;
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
