// The plain resize, the square recipe, patch rows, and the items of the two Rust modules.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "golden/backends.hpp"
#include "golden/goldens.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

using testing::ElementsAre;
using Samples = std::vector<std::uint8_t>;

template <class Element>
std::string digest(const std::vector<Element>& values) {
  return sha256(std::as_bytes(std::span(values)));
}

class Blocks : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (!GetParam().needs_gpu) return;
    if (const auto reason = cuda_unavailable_reason()) GTEST_SKIP() << *reason;
  }

  template <class Element>
  static std::vector<Element> run(const Plan& plan, const std::vector<ImageView>& images) {
    std::vector<Element> output(plan.output_bytes() / sizeof(Element), Element{90});
    GetParam().run(plan, images, std::as_writable_bytes(std::span(output)));
    return output;
  }
};

TEST_P(Blocks, ResizeEqualsPillowWithEveryFilter) {
  int checked = 0;
  for (const ResizeCase& golden : resize_cases()) {
    if (golden.channels != 1 && golden.channels != 3) continue;
    const PixelFormat format = golden.channels == 1 ? PixelFormat::gray : PixelFormat::rgb;
    const Samples pixels = make_image(golden.pattern, golden.size, golden.channels);
    for (int filter = 0; filter < 6; ++filter, ++checked) {
      const Plan plan =
          make_resize_plan({&golden.size, 1}, golden.target, {static_cast<Filter>(filter), format, golden.match});
      EXPECT_EQ(digest(run<std::uint8_t>(plan, {{pixels.data(), golden.size, format}})), golden.sha256.at(filter))
          << golden.size.width << "x" << golden.size.height << ", filter " << filter;
    }
  }
  EXPECT_GE(checked, 100);
}

TEST_P(Blocks, ResizeWritesABatchInterleavedOrPlanar) {
  const std::vector images{noise_image({70, 41}, 1, PixelFormat::bgra, 5), noise_image({9, 30}, 2, PixelFormat::gray)};
  const Plan interleaved = make_resize_plan(sizes_of(images), {24, 10});
  const Plan planar = make_resize_plan(sizes_of(images), {24, 10}, {.format = PixelFormat::planar_rgb});
  ASSERT_THAT(interleaved.shape(), ElementsAre(2, 10, 24, 3));
  ASSERT_THAT(planar.shape(), ElementsAre(2, 3, 10, 24));
  const Bytes hwc = run<std::byte>(interleaved, views_of(images));
  EXPECT_TRUE(same_bits(interleaved, hwc, reference_output(interleaved, images)));
  Bytes transposed(hwc.size());
  for (std::size_t i = 0; i < hwc.size(); ++i) transposed[i / 720 * 720 + i % 3 * 240 + i % 720 / 3] = hwc[i];
  EXPECT_TRUE(same_bits(planar, run<std::byte>(planar, views_of(images)), transposed));
}

/// kopitiam's `preprocess`, as its documentation defines it.
std::vector<float> square_by_definition(const Rgb8& image, const PreprocessConfig& config) {
  const int side = config.patch_size;
  const int grid = config.image_size / side;
  const auto nearest = [&](int i, int in) { return static_cast<int>((i + 0.5) * in / config.image_size); };
  std::vector<float> rows;
  for (int patch = 0; patch < grid * grid; ++patch) {
    for (int c = 0; c < 3; ++c) {
      for (int i = 0; i < side * side; ++i) {
        const int y = nearest(patch / grid * side + i / side, image.height);
        const int x = nearest(patch % grid * side + i % side, image.width);
        rows.push_back((static_cast<float>(image.data[(y * image.width + x) * 3 + c]) / 255 - config.mean[c]) /
                       config.std[c]);
      }
    }
  }
  return rows;
}

Rgb8 noise_rgb8(Size size) { return {size.width, size.height, make_image("noise", size, 3)}; }

TEST_P(Blocks, SquareFollowsItsDefinition) {
  const PreprocessConfig config{42, 14, {0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}};
  const Recipe recipe = Recipe::square({42, 14, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}});
  for (const Size size : {Size{1, 1}, Size{42, 42}, Size{4, 12}, Size{8, 100}, Size{640, 333}}) {
    const Rgb8 image = noise_rgb8(size);
    const Plan plan = make_plan(recipe, {&size, 1});
    ASSERT_THAT(plan.shape(), ElementsAre(1, 9, 588));
    EXPECT_EQ(plan.images().front().tokens, 9);
    EXPECT_EQ(run<float>(plan, {image.view()}), square_by_definition(image, config)) << size.width;
  }
}

/// [tiles, 3, side, side] with one [3, patch, patch] kernel and a stride of `patch`, to [tiles, side / patch, side /
/// patch].
std::vector<double> conv2d(const std::vector<float>& input, int side, const std::vector<double>& kernel, int patch) {
  const int grid = side / patch;
  std::vector<double> output(input.size() / kernel.size());
  for (int i = 0; i < std::ssize(input); ++i) {
    const int x = i % side;
    const int y = i / side % side;
    const int plane = i / (side * side);
    output[(plane / 3 * grid + y / patch) * grid + x / patch] +=
        input[i] * kernel[(plane % 3 * patch + y % patch) * patch + x % patch];
  }
  return output;
}

// The values are multiples of 2^-24 and the weights are small integers, so every sum is exact in any order.
TEST_P(Blocks, PatchRowsTimesTheKernelEqualConv2d) {
  const std::vector images{noise_image({120, 70}, 3), noise_image({33, 90}, 4, PixelFormat::gray)};
  Random random(5);
  for (const Recipe& recipe : {Recipe::smolvlm({.longest_edge = 96, .tile_size = 48}), Recipe::square({42, 14})}) {
    const Plan tiles = make_plan(recipe, sizes_of(images), {.layout = Layout::chw});
    const Plan patches = make_plan(recipe, sizes_of(images), {.layout = Layout::patches});
    std::vector<double> kernel(patches.shape().back());
    std::generate(kernel.begin(), kernel.end(), [&] { return between(random, -999, 999); });

    const std::vector<float> rows = run<float>(patches, views_of(images));
    std::vector<double> product;
    for (std::size_t row = 0; row < rows.size(); row += kernel.size()) {
      product.push_back(std::inner_product(kernel.begin(), kernel.end(), &rows[row], 0.0));
    }
    const int side = tiles.images().front().tile.width;
    EXPECT_EQ(product, conv2d(run<float>(tiles, views_of(images)), side, kernel, side / 3));
  }
}

std::string backend_name(const testing::TestParamInfo<Backend>& info) { return info.param.name; }

INSTANTIATE_TEST_SUITE_P(Host, Blocks, testing::ValuesIn(kHostBackends), backend_name);
INSTANTIATE_TEST_SUITE_P(Gpu, Blocks, testing::Values(kGpuBackend), backend_name);

TEST(Resize, RefusesBadOptionsAndColourForGray) {
  const std::vector images{noise_image({4, 4}, 0)};
  const auto plan = [&](Size target, ResizeOptions options) {
    return make_resize_plan(sizes_of(images), target, options);
  };
  EXPECT_THAT([&] { plan({2, 0}, {}); }, refuses("the target height is 0"));
  EXPECT_THAT([&] { plan({2, 2}, {.filter = static_cast<Filter>(6)}); }, refuses("6 is not a filter"));
  for (const Filter filter : {Filter::box, Filter::hamming}) {
    EXPECT_THAT([&] { plan({2, 2}, {.filter = filter, .match = Match::torchvision}); }, refuses("torchvision has no"));
  }
  EXPECT_THAT([&] { plan({2, 2}, {.format = PixelFormat::rgba}); }, refuses("must be rgb, planar_rgb or gray"));
  EXPECT_THAT([&] { reference_output(plan({2, 2}, {.format = PixelFormat::gray}), images); }, refuses("it has colour"));
}

TEST(Argus, SizesAreThoseOfTransformers) {
  EXPECT_EQ(fit_longest_edge(1275, 1650, 2048), (Size{1582, 2048}));  // The crate gives 1583.
  EXPECT_EQ(fit_longest_edge(2048, 1001, 2048), (Size{2048, 1002}));
  EXPECT_EQ(fit_longest_edge(112, 25, 1456), (Size{1456, 324}));
  EXPECT_EQ(vision_encoder_size(1448, 2048, 512), (Size{1536, 2048}));
  EXPECT_EQ(vision_encoder_size(1, 49, 7), (Size{7, 49}));
  EXPECT_EQ(resized_size(3000, 200), (Size{2048, 512}));
  EXPECT_EQ(tile_grid(400, 300, 512), (TileGrid{0, 0}));
  EXPECT_EQ(tile_grid(1025, 512, 512), (TileGrid{1, 3}));
  EXPECT_EQ(tile_geometry(700, 700, true), (TileGeometry{17, 4, 4}));
  EXPECT_EQ(tile_geometry(400, 300, true), (TileGeometry{13, 3, 4}));
  EXPECT_EQ(tile_geometry(303, 1210, true), (TileGeometry{5, 4, 1}));  // The crate gives two columns.
  EXPECT_EQ(tile_geometry(400, 300, false), (TileGeometry{1, 0, 0}));
}

TEST(Argus, PreprocessHasTheProcessorsBits) {
  const std::vector<DigestCase> cases = digest_cases();
  for (const bool split : {true, false}) {
    const auto golden =
        std::ranges::find(cases, split ? "smolvlm_portrait_pillow13" : "smolvlm_unsplit_pillow13", &DigestCase::name);
    ASSERT_NE(golden, cases.end());
    const auto [width, height] = golden->sizes.front();
    const Samples rgb = make_image(golden->pattern, golden->sizes.front(), 3);
    const Preprocessed result =
        split ? preprocess_rgb8(rgb, width, height) : preprocess_rgb8_opts(rgb, width, height, false);
    EXPECT_EQ(digest(result.pixel_values), golden->sha256);
    EXPECT_THAT(golden->shape, ElementsAre(1, result.tiles, 3, result.tile, result.tile));
    EXPECT_EQ(golden->side_outputs.at("rows"), describe({"rows", {1}, {result.rows}}));
    EXPECT_EQ(golden->side_outputs.at("cols"), describe({"cols", {1}, {result.cols}}));
  }
}

TEST(Argus, ByteResizeEqualsPillowForAnyChannelCount) {
  std::set<int> channel_counts;
  for (const auto& [match, size, target, channels, pattern, digests] : resize_cases()) {
    if (match != Match::pillow13) continue;
    const Samples pixels = make_image(pattern, size, channels);
    EXPECT_EQ(digest(resize_lanczos_u8(pixels, size.width, size.height, target.width, target.height, channels)),
              digests.at(static_cast<int>(Filter::lanczos)));
    channel_counts.insert(channels);
  }
  EXPECT_THAT(channel_counts, ElementsAre(1, 2, 3, 4));
}

TEST(Argus, NormalizesEveryByteAsTheCrateDoes) {
  Samples bytes(256);
  std::iota(bytes.rbegin(), bytes.rend(), 0);
  const std::vector<float> values = normalize_u8(bytes);
  ASSERT_EQ(values.size(), 256);
  for (int i = 0; i < 256; ++i) EXPECT_EQ(values[i], static_cast<float>(bytes[i]) / 127.5F - 1);
}

TEST(Argus, Lanczos3IsTheWindowedSinc) {
  EXPECT_EQ(lanczos3(0), 1);
  for (const float outside : {3.0F, -3.0F, 3.5F}) EXPECT_EQ(lanczos3(outside), 0);
  const auto pi_squared = static_cast<float>(std::numbers::pi * std::numbers::pi);
  EXPECT_FLOAT_EQ(lanczos3(0.5F), 6 / pi_squared);
  EXPECT_FLOAT_EQ(lanczos3(-1.5F), -4 / (3 * pi_squared));
}

// The values are Pillow's for each channel in mode F. It weighs in double, so the last bits differ.
TEST(Argus, FloatResizeIsUnclampedAndNearPillows) {
  const Samples bytes = make_image("noise", {5, 2}, 2);
  const std::vector<float> source(bytes.begin(), bytes.end());
  const std::vector<float> expected{48.1589F,  147.2113F, 120.0617F, 50.8477F,  114.2005F, 132.0177F,
                                    68.7815F,  109.9151F, 163.7450F, 86.8033F,  154.0311F, 143.4785F,
                                    95.7629F,  61.1190F,  220.8977F, 133.8454F, 206.1431F, 158.4731F,
                                    116.3855F, 23.8228F,  264.5811F, 169.8009F, 245.9737F, 169.9339F};
  EXPECT_THAT(resize_lanczos(source, 5, 2, 3, 4, 2), testing::Pointwise(testing::FloatNear(1e-3F), expected));
  EXPECT_EQ(resize_lanczos(source, 5, 2, 5, 2, 2), source);
  const std::vector<float> step = resize_lanczos(std::vector<float>{0, 0, 255, 255}, 4, 1, 16, 1, 1);
  EXPECT_LT(std::ranges::min(step), 0);
  EXPECT_GT(std::ranges::max(step), 255);
}

TEST(Argus, RefusesBadSizesAndLengths) {
  const Samples bytes(12);
  const std::vector<float> floats(12);
  EXPECT_THAT([&] { preprocess_rgb8(bytes, 2, 3); },
              refuses("the buffer has 12 values, but 2x3 pixels with 3 each need 18"));
  EXPECT_THAT([&] { resize_lanczos_u8(bytes, 2, 2, 1, 1, 2); }, refuses("need 8"));
  EXPECT_THAT([&] { resize_lanczos_u8(bytes, 2, 2, 1, 1, 0); }, refuses("the channel count is 0"));
  EXPECT_THAT([&] { resize_lanczos(floats, 2, 2, 1, 1, 4); }, refuses("need 16"));
  EXPECT_THAT([&] { resize_lanczos(floats, 2, 2, -1, 1, 3); }, refuses("the width is -1"));
  EXPECT_THAT([&] { resize_lanczos({}, kMaxSide, kMaxSide, 1, 1, 1 << 16); }, refuses("more than 2^60"));
  EXPECT_THAT([] { fit_longest_edge(5, 0, 2048); }, refuses("the height is 0"));
  EXPECT_THAT([] { vision_encoder_size(5, 5, 0); }, refuses("the tile size is 0"));
  EXPECT_THAT([] { tile_grid(5, 5, 0); }, refuses("the tile size is 0"));
}

TEST(Kopitiam, PreprocessFollowsItsDefinition) {
  const Rgb8 image = noise_rgb8({301, 77});
  const PreprocessConfig defaults;
  EXPECT_EQ(defaults.grid(), 32);
  EXPECT_EQ(defaults.n_patches(), 1024);
  EXPECT_EQ(defaults.patch_dim(), 768);
  EXPECT_EQ(preprocess(image), square_by_definition(image, {512, 16, {0.5F, 0.5F, 0.5F}, {0.5F, 0.5F, 0.5F}}));
  const PreprocessConfig config{21, 7, {0.1F, 0.2F, 0.3F}, {0.7F, 0.8F, 0.9F}};
  EXPECT_EQ(preprocess(image, config), square_by_definition(image, config));
}

TEST(Kopitiam, ResizeSquareBreaksTiesByTheProduct) {
  const Rgb8 two = gray_to_rgb8(2, 1, Samples{10, 20});
  EXPECT_THAT(two.data, ElementsAre(10, 10, 10, 20, 20, 20));
  Samples expected;
  for (int row = 0; row < 7; ++row) expected.insert(expected.end(), {10, 10, 10, 20, 20, 20, 20});  // Pillow: four 10s.
  EXPECT_EQ(resize_square(two, 7).data, gray_to_rgb8(7, 7, expected).data);
  const Rgb8 halved = resize_square({1, 4, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}}, 2);
  EXPECT_EQ(halved.view().size, (Size{2, 2}));
  EXPECT_THAT(halved.data, ElementsAre(3, 4, 5, 3, 4, 5, 9, 10, 11, 9, 10, 11));
}

TEST(Kopitiam, RefusesBadSettingsAndLengths) {
  Rgb8 image = noise_rgb8({2, 2});
  EXPECT_THAT([] { return Rgb8(2, 2, Samples(11)); }, refuses("has 11 values"));
  EXPECT_THAT([] { gray_to_rgb8(2, 2, Samples(5)); }, refuses("has 5 values"));
  EXPECT_THAT([&] { resize_square(image, 0); }, refuses("size is 0"));
  EXPECT_THAT([&] { preprocess(image, {.image_size = 100}); }, refuses("16 does not divide"));
  EXPECT_THAT([&] { preprocess(image, {.std = {1, 0, 1}}); }, refuses("the std of channel 1 is 0"));
  EXPECT_THAT([] { return PreprocessConfig{.patch_size = 0}.grid(); }, refuses("patch_size is 0"));
  image.width = 3;
  EXPECT_THAT([&] { preprocess(image); }, refuses("need 18"));
}

}  // namespace
}  // namespace tilefeed::test
