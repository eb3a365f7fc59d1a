// The numbers that the fast back ends are handed: output values, filter weights, and the cache that holds them.
#include <cmath>

#include "base/lru_cache.hpp"
#include "program/filters.hpp"
#include "program/values.hpp"
#include "program/weights.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

using detail::Pass;

/// The magnitude that `bits` stands for, by IEEE 754's definition. Infinity reads as the next power of two.
double magnitude(std::uint32_t bits, int fraction_bits, int bias) {
  const int exponent = static_cast<int>(bits >> fraction_bits);
  const std::uint32_t fraction = bits % (1U << fraction_bits);
  return std::ldexp(exponent == 0 ? fraction : fraction + (1U << fraction_bits),
                    std::max(exponent, 1) - bias - fraction_bits);
}

void check_every_value(DType dtype, int fraction_bits, int bias) {
  const std::uint32_t infinity = (2U * bias + 1) << fraction_bits;
  for (std::uint32_t bits = 0; bits < infinity; ++bits) {
    const auto value = static_cast<float>(magnitude(bits, fraction_bits, bias));
    const auto tie = static_cast<float>((value + magnitude(bits + 1, fraction_bits, bias)) / 2);
    ASSERT_EQ(detail::bits_to_float(bits, dtype), value);
    ASSERT_EQ(detail::float_to_bits(value, dtype), bits);
    ASSERT_EQ(detail::float_to_bits(-value, dtype), bits | 0x8000);
    ASSERT_EQ(detail::float_to_bits(std::nextafter(tie, 0.0F), dtype), bits);
    ASSERT_EQ(detail::float_to_bits(tie, dtype), bits + bits % 2);
    ASSERT_EQ(detail::float_to_bits(std::nextafter(tie, INFINITY), dtype), bits + 1);
  }
  EXPECT_EQ(detail::float_to_bits(INFINITY, dtype), infinity);
  EXPECT_EQ(detail::bits_to_float(infinity, dtype), INFINITY);
}

TEST(Values, F16RoundsToNearestEven) { check_every_value(DType::f16, 10, 15); }
TEST(Values, Bf16RoundsToNearestEven) { check_every_value(DType::bf16, 7, 127); }

/// Output `i`'s first input, then its weights, by Pillow's formula with libm's sine.
std::vector<int> plain_taps(const Pass& pass, int i) {
  const double scale = static_cast<double>(pass.in) / pass.out;
  const double stretch = std::max(scale, 1.0);
  const double support = detail::filter_radius(pass.filter) * stretch;
  const double center = (i + 0.5) * scale;
  const int begin = std::max(static_cast<int>(center - support + 0.5), 0);
  const int end = std::min(static_cast<int>(center + support + 0.5), pass.in);
  std::vector<double> real;
  double sum = 0;
  for (int x = begin; x < end; ++x) {
    sum += real.emplace_back(detail::filter_value(pass.filter, (x - center + 0.5) * (1 / stretch)));
  }
  std::vector<int> taps{begin};
  for (const double weight : real) {
    const double scaled = (sum == 0 ? weight : weight / sum) * (1 << detail::kWeightBits);
    taps.push_back(static_cast<int>(scaled < 0 ? scaled - 0.5 : scaled + 0.5));
  }
  return taps;
}

Pass random_pass(Filter filter, Random& random) {
  const int in = between(random, 1, 4 << between(random, 2, 10));
  const int out = between(random, 1, 4 << between(random, 2, 10));
  const int first = between(random, 0, 1) * between(random, 0, out - 1);
  return {.filter = filter, .in = in, .out = out, .first = first, .count = out - first};
}

TEST(Weights, EqualThoseFromLibm) {
  Random random(1);
  for (const Filter filter : {Filter::lanczos, Filter::bilinear, Filter::bicubic, Filter::box, Filter::hamming}) {
    for (int trial = 0; trial < (filter == Filter::lanczos ? 1500 : 100); ++trial) {
      const Pass pass = random_pass(filter, random);
      const detail::Weights weights = detail::compute_weights(pass);
      for (int i = 0; i < pass.count; ++i) {
        std::vector<int> expected = plain_taps(pass, pass.first + i);
        ASSERT_EQ(weights.end[i] - weights.begin[i] + 1, std::ssize(expected));
        ASSERT_LE(std::ssize(expected), weights.stride + 1);
        expected.resize(weights.stride + 1);
        std::vector<int> actual{weights.begin[i]};
        actual.insert(actual.end(), weights.taps(i), weights.taps(i) + weights.stride);
        ASSERT_EQ(actual, expected) << "filter " << static_cast<int>(filter) << ", " << pass.in << " to " << pass.out
                                    << ", output " << pass.first + i;
      }
    }
  }
}

TEST(Weights, NearestPicksPillowsSamples) {
  // Pillow 13.0, resizing the row 0, 1, 2... Exact arithmetic would pick other samples at the ties.
  const detail::Weights weights =
      detail::compute_weights({.filter = Filter::nearest, .in = 8, .out = 14, .first = 2, .count = 12});
  EXPECT_EQ(weights.begin, (std::vector{1, 1, 2, 3, 3, 4, 4, 5, 5, 6, 7, 7}));
  EXPECT_EQ(weights.values, std::vector(12, 1 << detail::kWeightBits));
}

TEST(Weights, AreCachedForBothAxesButNotAcrossCrops) {
  Pass pass{.in = 100, .out = 50, .count = 50};
  const auto first = detail::cached_weights(pass);
  pass.axis = detail::Axis::y;
  EXPECT_EQ(detail::cached_weights(pass), first);
  pass.count = 49;
  EXPECT_EQ(detail::cached_weights(pass)->begin.size(), 49U);
}

TEST(LruCache, StaysWithinItsBudgetAndKeepsWhatIsUsed) {
  constexpr std::size_t kBudget = 10'000;
  detail::LruCache<int> cache(kBudget);
  cache.insert("used", -1, 1000);
  for (int i = 0; i < 100; ++i) {
    cache.insert(std::to_string(i), i, 1000);
    ASSERT_LE(cache.used_bytes(), kBudget);
    ASSERT_NE(cache.find("used"), nullptr);
  }
  EXPECT_EQ(cache.find("90"), nullptr);
  EXPECT_THAT(cache.find("97"), testing::Pointee(97));
}

TEST(LruCache, KeepsTheNewestHoweverLargeAndTheEarlierOfTwo) {
  detail::LruCache<int> cache(1000);
  cache.insert("small", 1, 1);
  EXPECT_EQ(cache.insert("large", 2, 5000), 2);
  EXPECT_EQ(cache.insert("large", 3, 5000), 2);
  EXPECT_EQ(cache.find("small"), nullptr);
}

}  // namespace
}  // namespace tilefeed::test
