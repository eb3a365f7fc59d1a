// Every back end against what the real processors gave.
#include "golden/backends.hpp"
#include "golden/goldens.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

class Golden : public testing::TestWithParam<std::tuple<Backend, DigestCase>> {};

TEST_P(Golden, HasTheProcessorsBits) {
  const auto& [backend, golden] = GetParam();
  if (backend.needs_gpu) {
    if (const auto reason = cuda_unavailable_reason()) GTEST_SKIP() << *reason;
  }
  const Plan plan = make_plan(golden.recipe, std::array{golden.size}, {.dtype = golden.dtype});
  ASSERT_EQ(plan.shape(), golden.shape);
  EXPECT_EQ(side_values(plan, golden.side_outputs), golden.side_outputs);

  const std::vector<Image> images{
      {.bytes = make_image(golden.pattern, golden.size, golden.channels),
       .layout = {.size = golden.size, .format = golden.channels == 1 ? PixelFormat::gray : PixelFormat::rgb}}};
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
  return sides;
}

void check_geometry(const Recipe& recipe, const GeometryRow& row) {
  const auto plan_row = [&] { return make_plan(recipe, std::array{row.size}); };
  if (!row.expected) {
    ASSERT_THROW(plan_row(), std::invalid_argument);
    return;
  }
  const Plan plan = plan_row();
  ASSERT_EQ(plan.shape().front(), row.expected->tiles);
  ASSERT_EQ(resized_sides(plan, detail::Axis::x), row.expected->resized_widths);
  ASSERT_EQ(resized_sides(plan, detail::Axis::y), row.expected->resized_heights);
  ASSERT_EQ(side_values(plan, row.expected->side_outputs), row.expected->side_outputs);
}

TEST(GoldenGeometry, EqualsTheProcessors) {
  std::size_t checked = 0;
  for (const GeometryTable& table : geometry_tables()) {
    for (const GeometryRow& row : table.rows) {
      ASSERT_NO_FATAL_FAILURE(check_geometry(table.recipe, row))
          << table.name << ", " << row.size.width << "x" << row.size.height;
      ++checked;
    }
  }
  EXPECT_GE(checked, 3000U);
}

}  // namespace
}  // namespace tilefeed::test
