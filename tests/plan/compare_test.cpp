#include <cmath>
#include <sstream>

#include "support/support.hpp"

namespace tilefeed::test {
namespace {

/// Two images, of 7 and 4 tiles of 8x8, in patches of 4x4.
Plan small_plan(const PlanOptions& options = {}) {
  return make_plan(Recipe::smolvlm({.longest_edge = 24, .tile_size = 8, .patch_size = 4}),
                   std::array{Size{30, 20}, Size{10, 40}}, options);
}

constexpr int kTileValues = 3 * 8 * 8;
constexpr int kValues = 11 * kTileValues;

template <class T>
Comparison compare_values(const Plan& plan, const std::vector<T>& actual, const std::vector<T>& expected) {
  return compare(plan, std::as_bytes(std::span(actual)), std::as_bytes(std::span(expected)));
}

TEST(Compare, FindsNothingInEqualTensors) {
  const std::vector<float> values(kValues, NAN);
  const Comparison result = compare_values(small_plan(), values, values);
  EXPECT_TRUE(result.equal());
  EXPECT_FALSE(result.first);
}

TEST(Compare, CountsAndDescribesDifferences) {
  const std::vector<float> expected(kValues, 0);
  std::vector<float> actual = expected;
  actual[8 * kTileValues + 2 * 64 + 5 * 8 + 3] = 0.25F;
  actual[kValues - 2] = -0.0F;
  actual[kValues - 1] = -1.5F;
  std::ostringstream text;
  text << compare_values(small_plan(), actual, expected);
  EXPECT_EQ(text.str(),
            "3 values differ, by at most 1.5; the first is in image 1, tile 8, channel 2, y 5, x 3: 0.25 where 0 was "
            "expected");
  actual[0] = NAN;
  EXPECT_EQ(compare_values(small_plan(), actual, expected).largest_difference, INFINITY);
}

TEST(Compare, ReadsSixteenBitValues) {
  for (const auto& [dtype, one] : {std::pair{DType::f16, 0x3c00}, std::pair{DType::bf16, 0x3f80}}) {
    const std::vector<std::uint16_t> expected(kValues, one);
    std::vector<std::uint16_t> actual = expected;
    actual.back() = 0xc000;  // -2 in both.
    const Comparison result = compare_values(small_plan({.dtype = dtype}), actual, expected);
    EXPECT_EQ(result.differing, 1);
    EXPECT_EQ(result.largest_difference, 3);
  }
}

TEST(Compare, LocatesEveryElementInEachLayout) {
  for (const Layout layout : {Layout::chw, Layout::patches}) {
    const Plan plan = small_plan({DType::u8, layout});
    const std::vector<std::uint8_t> expected(kValues, 0);
    for (int index = 0; index < kValues; ++index) {
      std::vector<std::uint8_t> actual = expected;
      actual[index] = 1;
      const Difference found = compare_values(plan, actual, expected).first.value();
      const int tile = index / kTileValues;
      const int i = index % kTileValues;
      const int patch = i / 48;
      const std::array where = layout == Layout::chw
                                   ? std::array{i / 64, i / 8 % 8, i % 8}
                                   : std::array{i / 16 % 3, patch / 2 * 4 + i / 4 % 4, patch % 2 * 4 + i % 4};
      ASSERT_EQ(found.index, index);
      ASSERT_EQ(found.image, tile < 7 ? 0 : 1) << index;
      ASSERT_EQ(found.tile, tile) << index;
      ASSERT_EQ((std::array{found.channel, found.y, found.x}), where) << index;
    }
  }
}

TEST(Compare, RefusesAShortTensor) {
  const std::vector<float> whole(kValues);
  const std::vector<float> cut(kValues - 1);
  EXPECT_THAT([&] { compare_values(small_plan(), cut, whole); }, refuses("the actual tensor has 8444 bytes"));
  EXPECT_THAT([&] { compare_values(small_plan(), whole, cut); }, refuses("the expected tensor has 8444 bytes"));
}

}  // namespace
}  // namespace tilefeed::test
