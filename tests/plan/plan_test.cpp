// What a plan says about a batch, and what plans and the host back ends refuse.
#include <limits>

#include "support/support.hpp"

namespace tilefeed::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FieldsAre;

constexpr Size kA4{1240, 1754};

TEST(Plan, PacksARaggedBatch) {
  const Plan plan = make_plan(Recipe::smolvlm(), std::array{kA4, Size{2000, 400}, kA4}, {.dtype = DType::bf16});
  constexpr std::size_t kTileBytes = std::size_t{3} * 512 * 512 * 2;
  EXPECT_THAT(plan.shape(), ElementsAre(31, 3, 512, 512));
  EXPECT_EQ(plan.output_bytes(), 31 * kTileBytes);
  EXPECT_THAT(plan.images().back(), FieldsAre(kA4, Size{1536, 2048}, Size{512, 512}, 4, 3, 13, 13 * 64, 18,
                                              18 * kTileBytes, 13 * kTileBytes));
  EXPECT_THAT(plan.side_outputs(),
              ElementsAre(FieldsAre("rows", ElementsAre(3), ElementsAre(4, 1, 4), SideType::i64, 1),
                          FieldsAre("cols", ElementsAre(3), ElementsAre(3, 4, 3), SideType::i64, 1),
                          FieldsAre("tile_offsets", ElementsAre(3), ElementsAre(0, 13, 18), SideType::i64, 1)));
}

TEST(Plan, CountsOneTileForAnUnsplitImage) {
  const ImageInfo image = make_plan(Recipe::smolvlm({.split = false}), std::array{kA4}).images().front();
  EXPECT_EQ(std::tuple(image.rows, image.cols, image.tiles, image.tokens), std::tuple(0, 0, 1, 64));
}

TEST(Plan, OffsetsPassFourGigabytes) {
  const Plan plan = make_plan(Recipe::smolvlm(), std::vector(1000, kA4));
  EXPECT_EQ(plan.images().back().offset_bytes, std::size_t{999} * 13 * 3 * 512 * 512 * 4);
}

TEST(Plan, PatchRowsHoldTheChwValuesInPatchOrder) {
  constexpr int kTile = 12;
  constexpr int kPatch = 4;
  const Recipe recipe = Recipe::smolvlm({.longest_edge = 36, .tile_size = kTile, .patch_size = kPatch});
  const std::vector images{noise_image({50, 31}, 1)};
  const Bytes chw = reference_output(make_plan(recipe, sizes_of(images), {DType::u8, Layout::chw}), images);
  const Plan plan = make_plan(recipe, sizes_of(images), {DType::u8, Layout::patches});
  ASSERT_THAT(plan.shape(), ElementsAre(7, 9, 48));
  Bytes expected;
  for (int patch = 0; patch < 7 * 9; ++patch) {
    for (int i = 0; i < 48; ++i) {
      const int plane = patch / 9 * 3 + i / 16;
      const int y = patch % 9 / 3 * kPatch + i % 16 / kPatch;
      const int x = patch % 3 * kPatch + i % kPatch;
      expected.push_back(chw[(plane * kTile + y) * kTile + x]);
    }
  }
  EXPECT_TRUE(same_bits(plan, reference_output(plan, images), expected));
}

/// The message of the std::invalid_argument that `call` throws.
std::string refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "nothing was refused";
}

TEST(Recipe, RefusesBadSettings) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const std::vector<std::pair<SmolVlmSettings, const char*>> cases{
      {{.longest_edge = 0}, "longest_edge is 0"},
      {{.tile_size = -1}, "tile_size is -1"},
      {{.std = {0.5, 0, 0.5}}, "std of channel 1 is 0"},
      {{.std = {0.5, 0.5, 1e-60}}, "std of channel 2"},  // 0 as a float.
      {{.mean = {kNan, 0, 0}}, "mean of channel 0"},
      {{.tokens_per_tile = 0}, "tokens_per_tile is 0"},
      {{.patch_size = 0}, "patch_size is 0"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(refusal([&] { Recipe::smolvlm(bad.first); }), testing::HasSubstr(bad.second));
  }
}

TEST(Plan, RefusesBadBatches) {
  const std::vector<std::pair<std::vector<Size>, const char*>> cases{{{}, "the batch is empty"},
                                                                     {{kA4, {0, 5}}, "image 1 (0x5)"},
                                                                     {{{5, -1}}, "image 0 (5x-1)"},
                                                                     {{{kMaxSide + 1, 5}}, "from 1 to 16777216"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(refusal([&] { make_plan(Recipe::smolvlm(), bad.first); }), testing::HasSubstr(bad.second));
  }
}

TEST(Plan, RefusesAPatchThatDoesNotDivideTheTile) {
  EXPECT_THAT([] { make_plan(Recipe::smolvlm({.patch_size = 14}), std::array{kA4}, {.layout = Layout::patches}); },
              refuses("the patch size 14 does not divide the tile of 512x512"));
}

TEST(Plan, RefusesAnOutputWhoseSizeOverflows) {
  const Recipe recipe = Recipe::smolvlm({.tile_size = kMaxSide, .split = false});
  EXPECT_THAT([&] { make_plan(recipe, std::vector(6000, kA4)); }, refuses("more than 2^62 bytes"));
}

struct Call {
  std::vector<ImageView> images;
  std::span<std::byte> output;
};

TEST(Arguments, AreRefusedBeforeAnythingIsWritten) {
  const std::vector<std::pair<void (*)(Call&), const char*>> cases{
      {[](Call& call) { call.images.pop_back(); }, "1 images were given, but the plan is for 2"},
      {[](Call& call) { call.images[1].size.width = 0; }, "image 1: it is 0x10, but the plan is for 20x10"},
      {[](Call& call) { call.images[1].data = nullptr; }, "image 1: the pixel pointer is null"},
      {[](Call& call) { call.images[1].row_stride_bytes = 59; }, "row stride is 59 bytes, but 20 pixels need 60"},
      {[](Call& call) { call.images[1].row_stride_bytes = -60; }, "row stride is -60 bytes"},
      {[](Call& call) { call.images[1].row_stride_bytes = std::int64_t{1} << 62; }, "the limit is 2^36"},
      {[](Call& call) { call.images[1].format = static_cast<PixelFormat>(99); }, "99 is not a pixel format"},
      {[](Call& call) {
         call.images[1].format = PixelFormat::planar_rgb;
         call.images[1].plane_stride_bytes = 19;
       },
       "the plane stride is 19 bytes"},
      {[](Call& call) { call.images[1].memory = Memory::device; }, "image 1: it is in device memory"},
      {[](Call& call) { call.output = call.output.first(6143); }, "has 6143 bytes, but the plan needs 6144"},
      {[](Call& call) { call.output = call.output.subspan(1); }, "not aligned"}};
  const std::vector images{noise_image({20, 10}, 1), noise_image({20, 10}, 2)};
  const Plan plan = make_plan(Recipe::smolvlm({.longest_edge = 16, .tile_size = 16}), sizes_of(images));
  for (const auto& [spoil, message] : cases) {
    Bytes output(plan.output_bytes() + 4, std::byte{0x5a});
    Call call{views_of(images), output};
    spoil(call);
    EXPECT_THAT(refusal([&] { run_reference(plan, call.images, call.output); }), testing::HasSubstr(message));
    EXPECT_THAT(refusal([&] { run_cpu(plan, call.images, call.output); }), testing::HasSubstr(message));
    EXPECT_THAT(output, Each(std::byte{0x5a})) << message;
  }
}

TEST(Arguments, EveryFormatGivesTheBitsOfPackedRgb) {
  constexpr Size kSize{23, 17};
  const Plan plan = make_plan(Recipe::smolvlm({.longest_edge = 32, .tile_size = 16}), std::array{kSize});
  struct Arrangement {
    PixelFormat format;
    int pixel_bytes;
    std::array<int, 3> channel_at;  // In planes for `planar_rgb`, otherwise in bytes.
  };
  for (const Arrangement& from :
       {Arrangement{PixelFormat::gray, 1, {0, 0, 0}}, Arrangement{PixelFormat::rgb, 3, {0, 1, 2}},
        Arrangement{PixelFormat::bgr, 3, {2, 1, 0}}, Arrangement{PixelFormat::rgba, 4, {0, 1, 2}},
        Arrangement{PixelFormat::bgra, 4, {2, 1, 0}}, Arrangement{PixelFormat::planar_rgb, 1, {0, 1, 2}}}) {
    const Image image = noise_image(kSize, 3, from.format, /*row_padding=*/5, /*offset=*/1);
    const ImageView view = image.view();
    const std::int64_t channel_bytes = from.format == PixelFormat::planar_rgb ? view.plane_stride_bytes : 1;
    Image packed{.layout = {.size = kSize}};
    for (int i = 0; i < kSize.width * kSize.height; ++i) {
      const std::int64_t pixel = i / kSize.width * view.row_stride_bytes + i % kSize.width * from.pixel_bytes;
      for (const int channel : from.channel_at) packed.bytes.push_back(view.data[pixel + channel * channel_bytes]);
    }
    EXPECT_TRUE(same_bits(plan, reference_output(plan, {image}), reference_output(plan, {packed})))
        << "format " << static_cast<int>(from.format);
  }
}

}  // namespace
}  // namespace tilefeed::test
