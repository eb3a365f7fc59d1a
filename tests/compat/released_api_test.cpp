// A program written against the public headers of the release, commit 06a1f2d. It must compile and pass as it is, so a
// failure here is mended in the library.
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>
#include <tuple>
#include <type_traits>

#include "tilefeed/tilefeed.hpp"

namespace {

using namespace tilefeed;
namespace fs = std::filesystem;

using Pixels = std::vector<std::uint8_t>;
using Floats = std::vector<float>;
using Shape = std::vector<std::int64_t>;
using Views = std::span<const ImageView>;
using Input = std::span<const std::byte>;
using Output = std::span<std::byte>;
using Samples = std::span<const std::uint8_t>;
using Stream = CUstream_st*;

// An overload makes the address ambiguous, and a new parameter changes its type even if it has a default.
template <auto address, class Type>
constexpr bool is = std::is_same_v<decltype(address), Type>;

static_assert(is<&version, std::string_view (*)()>);
static_assert(is<&presets, std::vector<Preset> (*)()>);
static_assert(is<&Recipe::from_config, Recipe (*)(const std::string&, const ConfigOptions&)>);
static_assert(is<&Recipe::from_json, Recipe (*)(std::string_view, const ConfigOptions&)>);
static_assert(is<&Recipe::smolvlm, Recipe (*)(const SmolVlmSettings&)>);
static_assert(is<&Recipe::square, Recipe (*)(const SquareSettings&)>);
static_assert(is<&Recipe::settings, const std::string& (Recipe::*)() const>);
static_assert(is<&make_plan, Plan (*)(const Recipe&, std::span<const Size>, const PlanOptions&)>);
static_assert(is<&make_resize_plan, Plan (*)(std::span<const Size>, Size, const ResizeOptions&)>);
static_assert(is<&Plan::dtype, DType (Plan::*)() const>);
static_assert(is<&Plan::shape, const Shape& (Plan::*)() const>);
static_assert(is<&Plan::output_bytes, std::size_t (Plan::*)() const>);
static_assert(is<&Plan::images, const std::vector<ImageInfo>& (Plan::*)() const>);
static_assert(is<&Plan::side_outputs, std::vector<SideOutput> (Plan::*)() const>);
static_assert(is<&SideOutput::bytes, std::size_t (SideOutput::*)() const>);
static_assert(is<&SideOutput::write, void (SideOutput::*)(Output) const>);
static_assert(is<&run_cpu, void (*)(const Plan&, Views, Output, int)>);
static_assert(is<&run_reference, void (*)(const Plan&, Views, Output)>);
static_assert(is<&compare, Comparison (*)(const Plan&, Input, Input)>);
static_assert(is<&compare_on_device, Comparison (*)(const Plan&, Input, Input, Stream)>);
static_assert(is<&Comparison::equal, bool (Comparison::*)() const>);

static_assert(is<&cuda_unavailable_reason, std::optional<std::string> (*)(int)>);
static_assert(is<&DeviceBuffer::span, Output (DeviceBuffer::*)() const>);
static_assert(is<&DeviceBuffer::upload, void (DeviceBuffer::*)(Input, Stream)>);
static_assert(is<&DeviceBuffer::download, void (DeviceBuffer::*)(Output, Stream) const>);
static_assert(is<&CudaPlan::workspace_bytes, std::size_t (CudaPlan::*)() const>);
static_assert(is<&CudaPlan::run, void (CudaPlan::*)(Views, Output, Output, Stream) const>);
static_assert(is<&CudaPreprocessor::run, void (CudaPreprocessor::*)(const Plan&, Views, Output, Stream)>);
static_assert(is<&CudaPreprocessor::prepare, CudaPlan (CudaPreprocessor::*)(const Plan&, Stream)>);

static_assert(is<&DecodedImage::view, ImageView (DecodedImage::*)() const>);
static_assert(is<&Document::page_count, int (Document::*)() const>);
static_assert(is<&Document::page_size, Size (Document::*)(int) const>);
static_assert(is<&Document::decode, DecodedImage (Document::*)(int) const>);
static_assert(is<&BatchStream::next, std::optional<Batch> (BatchStream::*)()>);
static_assert(is<&BatchStream::page_count, std::size_t (BatchStream::*)() const>);
static_assert(is<&BatchStream::failures, const std::vector<BatchFailure>& (BatchStream::*)() const>);
static_assert(is<&BatchStream::notes, const std::vector<std::string>& (BatchStream::*)() const>);

static_assert(is<&fit_longest_edge, Size (*)(int, int, int)>);
static_assert(is<&vision_encoder_size, Size (*)(int, int, int)>);
static_assert(is<&resized_size, Size (*)(int, int)>);
static_assert(is<&tile_grid, TileGrid (*)(int, int, int)>);
static_assert(is<&tile_geometry, TileGeometry (*)(int, int, bool)>);
static_assert(is<&lanczos3, float (*)(float)>);
static_assert(is<&normalize_u8, Floats (*)(Samples)>);
static_assert(is<&resize_lanczos, Floats (*)(std::span<const float>, int, int, int, int, int)>);
static_assert(is<&resize_lanczos_u8, Pixels (*)(Samples, int, int, int, int, int)>);
static_assert(is<&preprocess_rgb8, Preprocessed (*)(Samples, int, int)>);
static_assert(is<&preprocess_rgb8_opts, Preprocessed (*)(Samples, int, int, bool)>);
static_assert(is<&Rgb8::view, ImageView (Rgb8::*)() const>);
static_assert(is<&PreprocessConfig::grid, int (PreprocessConfig::*)() const>);
static_assert(is<&PreprocessConfig::n_patches, std::int64_t (PreprocessConfig::*)() const>);
static_assert(is<&PreprocessConfig::patch_dim, std::int64_t (PreprocessConfig::*)() const>);
static_assert(is<&gray_to_rgb8, Rgb8 (*)(int, int, Samples)>);
static_assert(is<&resize_square, Rgb8 (*)(const Rgb8&, int)>);
static_assert(is<&preprocess, Floats (*)(const Rgb8&, const PreprocessConfig&)>);

template <class... Types>
constexpr bool copyable = (std::is_copy_constructible_v<Types> && ...) && (std::is_copy_assignable_v<Types> && ...);
template <class... Types>
constexpr bool movable = (std::is_nothrow_move_constructible_v<Types> && ...) &&
                         (std::is_nothrow_move_assignable_v<Types> && ...);
static_assert(copyable<Recipe, Plan, CudaPlan, Document, Batch, Rgb8>);
static_assert(movable<DeviceBuffer, CudaPreprocessor, BatchStream>);
static_assert(std::is_default_constructible_v<CudaPreprocessor>);
static_assert(std::is_base_of_v<std::runtime_error, CudaError> && std::is_base_of_v<std::runtime_error, DecodeError>);

/// Whether the enumerators have the values 0, 1, 2 and so on.
template <class... Enumerators>
constexpr bool numbered(Enumerators... enumerators) {
  int next = 0;
  return ((static_cast<int>(enumerators) == next++) && ...);
}

using Kind = DecodeWarning::Kind;
static_assert(numbered(PixelFormat::gray, PixelFormat::rgb, PixelFormat::bgr, PixelFormat::rgba, PixelFormat::bgra,
                       PixelFormat::planar_rgb));
static_assert(numbered(Memory::host, Memory::device));
static_assert(numbered(Filter::nearest, Filter::lanczos, Filter::bilinear, Filter::bicubic, Filter::box,
                       Filter::hamming));
static_assert(numbered(Match::pillow13, Match::pillow12, Match::torchvision));
static_assert(numbered(DType::f32, DType::f16, DType::bf16, DType::u8));
static_assert(numbered(Layout::native, Layout::chw, Layout::patches));
static_assert(numbered(SideType::i64, SideType::i32, SideType::boolean));
static_assert(numbered(Kind::alpha_dropped, Kind::gray16_clipped, Kind::more_pages, Kind::damaged));
static_assert(element_bytes(DType::f32) == 4 && element_bytes(DType::f16) == 2 && element_bytes(DType::bf16) == 2 &&
              element_bytes(DType::u8) == 1);
static_assert(element_bytes(SideType::i64) == 8 && element_bytes(SideType::i32) == 4 &&
              element_bytes(SideType::boolean) == 1);
static_assert(kMaxSide == 1 << 24);
static_assert(SIGLIP_MEAN == std::array{0.5F, 0.5F, 0.5F} && SIGLIP_STD == SIGLIP_MEAN);

const fs::path kFiles = TILEFEED_IO_FILES;
const Pixels kGray{0, 200, 30, 255, 90, 10, 170, 60, 250, 120};
const std::array kGraySize{Size{5, 2}};
const std::array kGrayView{ImageView{kGray.data(), {5, 2}, PixelFormat::gray}};
/// Pillow's resize of `kGray` to 3 x 1 with each filter, in the order of their numbers.
const std::array<Pixels, 6> kResized{
    {{10, 60, 120}, {73, 140, 166}, {83, 123, 169}, {78, 130, 168}, {95, 45, 179}, {73, 95, 161}}};

template <class Value>
Output bytes_of(std::vector<Value>& values) {
  return std::as_writable_bytes(std::span(values));
}

Plan gray_plan(Filter filter = Filter::lanczos) {
  return make_resize_plan(kGraySize, {3, 1}, {filter, PixelFormat::gray});
}

TEST(Released, OptionsAreInitialisedByPositionAndByName) {
  const std::array mean{0.1, 0.2, 0.3};
  const std::array deviation{0.4, 0.5, 0.6};
  for (const ImageView& s : {ImageView{kGray.data(), Size{5, 2}, PixelFormat::planar_rgb, Memory::device, 7, 21},
                             ImageView{.data = kGray.data(),
                             .size = Size{5, 2},
                             .format = PixelFormat::planar_rgb,
                             .memory = Memory::device,
                             .row_stride_bytes = 7,
                             .plane_stride_bytes = 21}}) {
    EXPECT_TRUE(std::tie(s.data, s.size, s.format, s.memory, s.row_stride_bytes, s.plane_stride_bytes) ==
                std::tuple(kGray.data(), Size{5, 2}, PixelFormat::planar_rgb, Memory::device, 7, 21));
  }
  for (const Size& s : {Size{3, 4}, Size{.width = 3, .height = 4}}) {
    EXPECT_TRUE(std::tie(s.width, s.height) == std::tuple(3, 4));
  }
  for (const SmolVlmSettings& s :
       {SmolVlmSettings{64, 32, false, mean, deviation, Match::pillow12, 4, 8}, SmolVlmSettings{.longest_edge = 64,
                                                                                .tile_size = 32,
                                                                                .split = false,
                                                                                .mean = mean,
                                                                                .std = deviation,
                                                                                .match = Match::pillow12,
                                                                                .tokens_per_tile = 4,
                                                                                .patch_size = 8}}) {
    EXPECT_TRUE(std::tie(s.longest_edge, s.tile_size, s.split, s.mean, s.std, s.match, s.tokens_per_tile,
                         s.patch_size) == std::tuple(64, 32, false, mean, deviation, Match::pillow12, 4, 8));
  }
  for (const SquareSettings& s : {SquareSettings{32, 8, mean, deviation},
                                  SquareSettings{.size = 32, .patch_size = 8, .mean = mean, .std = deviation}}) {
    EXPECT_TRUE(std::tie(s.size, s.patch_size, s.mean, s.std) == std::tuple(32, 8, mean, deviation));
  }
  for (const ConfigOptions& s :
       {ConfigOptions{"{ }", Match::torchvision}, ConfigOptions{.overrides = "{ }", .match = Match::torchvision}}) {
    EXPECT_TRUE(std::tie(s.overrides, s.match) == std::tuple("{ }", Match::torchvision));
  }
  for (const PlanOptions& s :
       {PlanOptions{DType::f16, Layout::chw, true, std::vector{0, 2}},
        PlanOptions{
            .dtype = DType::f16, .layout = Layout::chw, .padded = true, .images_per_sample = std::vector{0, 2}}}) {
    EXPECT_TRUE(std::tie(s.dtype, s.layout, s.padded, s.images_per_sample) ==
                std::tuple(DType::f16, Layout::chw, true, std::vector{0, 2}));
  }
  for (const ResizeOptions& s :
       {ResizeOptions{Filter::box, PixelFormat::gray, Match::pillow12},
        ResizeOptions{.filter = Filter::box, .format = PixelFormat::gray, .match = Match::pillow12}}) {
    EXPECT_TRUE(std::tie(s.filter, s.format, s.match) == std::tuple(Filter::box, PixelFormat::gray, Match::pillow12));
  }
  for (const DecodeOptions& s :
       {DecodeOptions{100, true, false, false, 72.0},
        DecodeOptions{
            .max_pixels = 100, .white_background = true, .scale_gray16 = false, .turn_upright = false, .dpi = 72.0}}) {
    EXPECT_TRUE(std::tie(s.max_pixels, s.white_background, s.scale_gray16, s.turn_upright, s.dpi) ==
                std::tuple(100, true, false, false, 72.0));
  }
  for (const PageRange& s : {PageRange{2, 5}, PageRange{.first = 2, .last = 5}}) {
    EXPECT_TRUE(std::tie(s.first, s.last) == std::tuple(2, 5));
  }
  for (const PreprocessConfig& s :
       {PreprocessConfig{32, 8, std::array{0.F, 1.F, 2.F}, std::array{3.F, 4.F, 5.F}},
        PreprocessConfig{
            .image_size = 32, .patch_size = 8, .mean = std::array{0.F, 1.F, 2.F}, .std = std::array{3.F, 4.F, 5.F}}}) {
    EXPECT_TRUE(std::tie(s.image_size, s.patch_size, s.mean, s.std) ==
                std::tuple(32, 8, std::array{0.F, 1.F, 2.F}, std::array{3.F, 4.F, 5.F}));
  }
}

TEST(Released, ResultsAreInitialisedByPositionAndByName) {
  for (const Preset& s : {Preset{"name", "models"}, Preset{.name = "name", .models = "models"}}) {
    EXPECT_TRUE(std::tie(s.name, s.models) == std::tuple("name", "models"));
  }
  for (const ImageInfo& s :
       {ImageInfo{Size{1, 2}, Size{3, 4}, Size{5, 6}, 7, 8, 9, 10, 11, 12U, 13U}, ImageInfo{.source = Size{1, 2},
                                                                                  .resized = Size{3, 4},
                                                                                  .tile = Size{5, 6},
                                                                                  .rows = 7,
                                                                                  .cols = 8,
                                                                                  .tiles = 9,
                                                                                  .tokens = 10,
                                                                                  .tile_offset = 11,
                                                                                  .offset_bytes = 12U,
                                                                                  .bytes = 13U}}) {
    EXPECT_TRUE(std::tie(s.source, s.resized, s.tile, s.rows, s.cols, s.tiles, s.tokens, s.tile_offset, s.offset_bytes,
                         s.bytes) == std::tuple(Size{1, 2}, Size{3, 4}, Size{5, 6}, 7, 8, 9, 10, 11, 12U, 13U));
  }
  for (const SideOutput& s :
       {SideOutput{"rows", Shape{2}, Shape{3}, SideType::i32, 2},
        SideOutput{.name = "rows", .shape = Shape{2}, .values = Shape{3}, .type = SideType::i32, .repeat = 2}}) {
    EXPECT_TRUE(std::tie(s.name, s.shape, s.values, s.type, s.repeat) ==
                std::tuple("rows", Shape{2}, Shape{3}, SideType::i32, 2));
  }
  for (const Difference& s :
       {Difference{1, 2, 3, 4, 5, 6, 7.F, 8.F},
        Difference{.index = 1, .image = 2, .tile = 3, .channel = 4, .y = 5, .x = 6, .actual = 7.F, .expected = 8.F}}) {
    const auto& [index, image, tile, channel, y, x, actual, expected] = s;
    EXPECT_TRUE(std::tie(index, image, tile, channel, y, x, actual, expected) ==
                std::tuple(1, 2, 3, 4, 5, 6, 7.F, 8.F));
  }
  for (const DecodeWarning& s :
       {DecodeWarning{Kind::damaged, "torn"}, DecodeWarning{.kind = Kind::damaged, .message = "torn"}}) {
    EXPECT_TRUE(std::tie(s.kind, s.message) == std::tuple(Kind::damaged, "torn"));
  }
  for (const BatchFailure& s :
       {BatchFailure{kFiles, 2, "torn"}, BatchFailure{.source = kFiles, .number = 2, .message = "torn"}}) {
    EXPECT_TRUE(std::tie(s.source, s.number, s.message) == std::tuple(kFiles, 2, "torn"));
  }
  for (const TileGrid& s : {TileGrid{1, 2}, TileGrid{.rows = 1, .cols = 2}}) {
    EXPECT_TRUE(std::tie(s.rows, s.cols) == std::tuple(1, 2));
  }
  for (const TileGeometry& s : {TileGeometry{3, 1, 2}, TileGeometry{.tiles = 3, .rows = 1, .cols = 2}}) {
    EXPECT_TRUE(std::tie(s.tiles, s.rows, s.cols) == std::tuple(3, 1, 2));
  }
  for (const Preprocessed& s :
       {Preprocessed{Floats{1.F}, 2, 3, 4, 5},
        Preprocessed{.pixel_values = Floats{1.F}, .tiles = 2, .rows = 3, .cols = 4, .tile = 5}}) {
    EXPECT_TRUE(std::tie(s.pixel_values, s.tiles, s.rows, s.cols, s.tile) == std::tuple(Floats{1.F}, 2, 3, 4, 5));
  }
}

TEST(Released, NestedStructsAreInitialisedByPositionAndByName) {
  for (const BatchOptions& s :
       {BatchOptions{2, {DType::u8}, {100}, {{3, 4}}, 1, nullptr, 5, true, 6}, BatchOptions{.pages_per_batch = 2,
                                                                               .plan = {DType::u8},
                                                                               .decode = {100},
                                                                               .pages = {{3, 4}},
                                                                               .gpu = 1,
                                                                               .stream = nullptr,
                                                                               .threads = 5,
                                                                               .keep_going = true,
                                                                               .max_page_bytes = 6}}) {
    EXPECT_TRUE(std::tie(s.pages_per_batch, s.plan.dtype, s.decode.max_pixels, s.pages.at(0).last, s.gpu, s.stream,
                         s.threads, s.keep_going,
                         s.max_page_bytes) == std::tuple(2, DType::u8, 100, 4, 1, nullptr, 5, true, 6U));
  }
  for (const Comparison& s : {Comparison{1, 2.F, Difference{3}},
                              Comparison{.differing = 1, .largest_difference = 2.F, .first = Difference{3}}}) {
    EXPECT_TRUE(std::tie(s.differing, s.largest_difference, s.first.value().index) == std::tuple(1, 2.F, 3));
  }
  const DecodeWarning warning{Kind::damaged, "torn"};
  for (const DecodedImage& s :
       {DecodedImage{{5, 2}, PixelFormat::gray, kGray, {warning}},
        DecodedImage{.size = {5, 2}, .format = PixelFormat::gray, .pixels = kGray, .warnings = {warning}}}) {
    EXPECT_TRUE(std::tie(s.size, s.format, s.pixels, s.warnings.at(0).message) ==
                std::tuple(Size{5, 2}, PixelFormat::gray, kGray, "torn"));
  }
  const Input bytes = std::as_bytes(std::span(kGray));
  for (const Batch& s : {Batch{gray_plan(), bytes, {{kFiles, 2, {warning}}}},
                         Batch{.plan = gray_plan(),
                         .pixel_values = bytes,
                         .pages = {{.source = kFiles, .number = 2, .warnings = {warning}}}}}) {
    const auto& [source, number, warnings] = s.pages.at(0);
    EXPECT_TRUE(std::tuple(s.plan.output_bytes(), s.pixel_values.size(), source, number, warnings.size()) ==
                std::tuple(3U, 10U, kFiles, 2, 1U));
  }
}

TEST(Released, DefaultsStay) {
  const std::array half{0.5, 0.5, 0.5};
  const ImageView v;
  EXPECT_TRUE(std::tie(v.data, v.size, v.format, v.memory, v.row_stride_bytes, v.plane_stride_bytes) ==
              std::tuple(nullptr, Size{0, 0}, PixelFormat::rgb, Memory::host, 0, 0));
  const SmolVlmSettings s;
  EXPECT_TRUE(std::tie(s.longest_edge, s.tile_size, s.split, s.mean, s.std, s.match, s.tokens_per_tile, s.patch_size) ==
              std::tuple(2048, 512, true, half, half, Match::pillow13, 64, 16));
  const SquareSettings q;
  EXPECT_TRUE(std::tie(q.size, q.patch_size, q.mean, q.std) == std::tuple(512, 16, half, half));
  const ConfigOptions c;
  EXPECT_TRUE(std::tie(c.overrides, c.match) == std::tuple("{}", Match::pillow13));
  const PlanOptions p;
  EXPECT_TRUE(std::tie(p.dtype, p.layout, p.padded, p.images_per_sample) ==
              std::tuple(DType::f32, Layout::native, false, std::vector<int>{}));
  const ResizeOptions r;
  EXPECT_TRUE(std::tie(r.filter, r.format, r.match) == std::tuple(Filter::bicubic, PixelFormat::rgb, Match::pillow13));
  const DecodeOptions d;
  EXPECT_TRUE(std::tie(d.max_pixels, d.white_background, d.scale_gray16, d.turn_upright, d.dpi) ==
              std::tuple(178'956'970, false, false, true, 144.0));
  const BatchOptions b;
  EXPECT_TRUE(std::tie(b.pages_per_batch, b.gpu, b.stream, b.threads, b.keep_going, b.max_page_bytes) ==
              std::tuple(8, std::nullopt, nullptr, 0, false, std::size_t{1} << 32));
  const PageRange all;
  EXPECT_TRUE(std::tie(all.first, all.last) == std::tuple(1, std::numeric_limits<int>::max()));
  const PreprocessConfig k;
  EXPECT_TRUE(std::tuple(k.image_size, k.patch_size, k.mean, k.std, k.grid(), k.n_patches(), k.patch_dim()) ==
              std::tuple(512, 16, SIGLIP_MEAN, SIGLIP_STD, 32, 1024, 768));
}

TEST(Released, RecipesPlanAnA4Page) {
  EXPECT_EQ(std::ranges::count(version(), '.'), 2);
  EXPECT_EQ(std::ranges::count(presets(), std::string_view("smolvlm"), &Preset::name), 1);
  const std::array sizes{Size{1240, 1754}};
  const Recipe preset = Recipe::from_config("smolvlm");
  for (const Recipe& recipe : {preset, Recipe::smolvlm(), Recipe::from_json(preset.settings())}) {
    const Plan plan = make_plan(recipe, sizes);
    EXPECT_EQ(plan.dtype(), DType::f32);
    EXPECT_EQ(plan.shape(), (Shape{13, 3, 512, 512}));
    EXPECT_EQ(plan.output_bytes(), 40'894'464U);
    const ImageInfo& s = plan.images().at(0);
    EXPECT_TRUE(std::tie(s.source, s.resized, s.tile, s.rows, s.cols, s.tiles, s.tokens, s.tile_offset, s.offset_bytes,
                         s.bytes) ==
                std::tuple(sizes[0], Size{1536, 2048}, Size{512, 512}, 4, 3, 13, 832, 0, 0U, 40'894'464U));
  }
  const Recipe whole = Recipe::from_config("smolvlm", {R"({"do_image_splitting": false})", Match::pillow12});
  EXPECT_EQ(make_plan(whole, sizes, {DType::bf16, Layout::patches}).shape(), (Shape{1, 1024, 768}));
  EXPECT_EQ(make_plan(Recipe::square(), sizes).shape(), (Shape{1, 1024, 768}));
  EXPECT_EQ(Recipe::square().settings(), "");
  EXPECT_THROW(make_plan(preset, {}), std::invalid_argument);
  EXPECT_THROW(Recipe::from_json(R"({"image_processor_type": "Unknown"})"), std::invalid_argument);
}

TEST(Released, PaddedPlansHaveSideOutputs) {
  const std::array sizes{Size{1240, 1754}, Size{1240, 1754}};
  const Plan plan = make_plan(Recipe::smolvlm(), sizes, {.padded = true, .images_per_sample = {0, 2}});
  EXPECT_EQ(plan.shape(), (Shape{2, 26, 3, 512, 512}));
  const std::vector<SideOutput> sides = plan.side_outputs();
  const auto rows = std::ranges::find(sides, "rows", &SideOutput::name);
  ASSERT_NE(rows, sides.end());
  ASSERT_EQ(rows->bytes(), 16U);
  Shape written(2);
  rows->write(bytes_of(written));
  EXPECT_EQ(written, (Shape{4, 4}));
}

TEST(Released, TheHostBackEndsGivePillowsBytes) {
  for (int filter = 0; filter < 6; ++filter) {
    const Plan plan = gray_plan(static_cast<Filter>(filter));
    std::vector<Pixels> outputs(3, Pixels(3));
    run_cpu(plan, kGrayView, bytes_of(outputs[0]));
    run_cpu(plan, kGrayView, bytes_of(outputs[1]), 2);
    run_reference(plan, kGrayView, bytes_of(outputs[2]));
    EXPECT_EQ(outputs, std::vector(3, kResized.at(filter)));
  }
  EXPECT_EQ(make_resize_plan(kGraySize, {4, 2}).shape(), (Shape{1, 2, 4, 3}));
  // Empty braces must still pick one function.
  EXPECT_THROW(run_cpu(gray_plan(), kGrayView, {}), std::invalid_argument);
}

TEST(Released, EveryPixelFormatIsReadAndAlphaIsDropped) {
  const std::array sizes{Size{2, 1}};
  const Plan plan = make_resize_plan(sizes, sizes[0]);
  const std::vector<std::pair<PixelFormat, Pixels>> forms{{PixelFormat::rgb, {1, 2, 3, 4, 5, 6}},
                                                          {PixelFormat::bgr, {3, 2, 1, 6, 5, 4}},
                                                          {PixelFormat::rgba, {1, 2, 3, 0, 4, 5, 6, 9}},
                                                          {PixelFormat::bgra, {3, 2, 1, 0, 6, 5, 4, 9}},
                                                          {PixelFormat::planar_rgb, {1, 4, 2, 5, 3, 6}}};
  for (const auto& [format, pixels] : forms) {
    Pixels output(6);
    run_cpu(plan, std::array{ImageView{pixels.data(), sizes[0], format}}, bytes_of(output));
    EXPECT_EQ(output, (Pixels{1, 2, 3, 4, 5, 6}));
  }
}

TEST(Released, CompareFindsTheFirstDifference) {
  Pixels actual{1, 2, 7};
  Pixels expected{1, 2, 3};
  EXPECT_TRUE(compare(gray_plan(), bytes_of(actual), bytes_of(actual)).equal());
  const Comparison comparison = compare(gray_plan(), bytes_of(actual), bytes_of(expected));
  const auto& [differing, largest, first] = comparison;
  EXPECT_EQ(differing, 1);
  EXPECT_EQ(largest, 4.F);
  const Difference& s = first.value();
  EXPECT_TRUE(std::tie(s.index, s.image, s.tile, s.channel, s.y, s.x, s.actual, s.expected) ==
              std::tuple(2, 0, 0, 0, 0, 2, 7.F, 3.F));
  std::ostringstream line;
  line << comparison;
  EXPECT_NE(line.str().find("x 2"), std::string::npos) << line.str();
}

TEST(Released, TheGpuGivesPillowsBytesOrAnError) {
  EXPECT_TRUE(DeviceBuffer().span().empty());
  if (cuda_unavailable_reason()) {
    EXPECT_THROW(CudaPreprocessor{}, CudaError);
    EXPECT_THROW(DeviceBuffer(1), CudaError);
    return;
  }
  const Plan plan = gray_plan();
  CudaPreprocessor gpu(0);
  const DeviceBuffer direct(plan.output_bytes());
  gpu.run(plan, kGrayView, direct.span(), nullptr);
  Pixels output(3);
  direct.download(bytes_of(output));
  EXPECT_EQ(output, kResized[1]);

  DeviceBuffer source(kGray.size(), 0);
  source.upload(std::as_bytes(std::span(kGray)));
  const std::array views{ImageView{
      reinterpret_cast<const std::uint8_t*>(source.span().data()), {5, 2}, PixelFormat::gray, Memory::device}};
  const CudaPlan prepared = gpu.prepare(plan, nullptr);
  const DeviceBuffer workspace(prepared.workspace_bytes());
  const DeviceBuffer replayed(plan.output_bytes());
  prepared.run(views, replayed.span(), workspace.span(), nullptr);
  EXPECT_TRUE(compare_on_device(plan, replayed.span(), direct.span(), nullptr).equal());
}

TEST(Released, FilesDecodeFromPathsAndFromMemory) {
  const fs::path path = kFiles / "pages.tif";
  std::ifstream file(path, std::ios::binary);
  std::vector<char> content(std::istreambuf_iterator<char>(file), {});
  const Input bytes = bytes_of(content);
  for (const Document& document : {Document(path), Document(bytes), Document(path, {}), Document(bytes, {})}) {
    EXPECT_EQ(document.page_count(), 3);
    EXPECT_EQ(document.page_size(1), (Size{9, 4}));
    EXPECT_EQ(document.decode(1).view().size, (Size{9, 4}));
    EXPECT_THROW(std::ignore = document.decode(3), std::out_of_range);
  }
  DecodedImage (*const decode_path)(const fs::path&, const DecodeOptions&) = &decode_image;
  DecodedImage (*const decode_bytes)(Input, const DecodeOptions&) = &decode_image;
  for (const DecodedImage& image :
       {decode_image(path), decode_image(bytes), decode_path(path, {}), decode_bytes(bytes, {})}) {
    EXPECT_EQ(image.size, (Size{70, 5}));
    EXPECT_EQ(image.warnings.at(0).kind, Kind::more_pages);
  }
  Size (*const size_of_path)(const fs::path&, const DecodeOptions&) = &read_image_size;
  Size (*const size_of_bytes)(Input, const DecodeOptions&) = &read_image_size;
  for (const Size size :
       {read_image_size(path.c_str()), read_image_size(bytes), size_of_path(path, {}), size_of_bytes(bytes, {})}) {
    EXPECT_EQ(size, (Size{70, 5}));
  }
  EXPECT_THROW(decode_image(path, {.max_pixels = 349}), DecodeError);
}

TEST(Released, AStreamGivesBatchesAndListsFailures) {
  const Recipe recipe = Recipe::square({4, 2});
  EXPECT_EQ(BatchStream(recipe, {kFiles / "pages.tif"}).page_count(), 3U);
  BatchStream stream(recipe, {kFiles / "missing.png", kFiles / "pages.tif"},
                     {.pages_per_batch = 2, .pages = {{2}}, .keep_going = true});
  const auto [plan, pixel_values, pages] = stream.next().value();
  EXPECT_EQ(plan.shape(), (Shape{2, 4, 12}));
  EXPECT_EQ(pixel_values.size(), 384U);
  EXPECT_EQ(pages.at(1).number, 3);
  EXPECT_FALSE(stream.next());
  EXPECT_EQ(stream.failures().at(0).source, kFiles / "missing.png");
  EXPECT_TRUE(stream.notes().empty());
}

TEST(Released, TheArgusItemsWork) {
  EXPECT_EQ(fit_longest_edge(112, 25, 2048), (Size{2048, 458}));
  EXPECT_EQ(vision_encoder_size(2048, 458, 512), (Size{2048, 512}));
  EXPECT_EQ(resized_size(1240, 1754), (Size{1536, 2048}));
  EXPECT_EQ(tile_grid(1536, 2048, 512), (TileGrid{4, 3}));
  EXPECT_EQ(tile_geometry(1240, 1754, true), (TileGeometry{13, 4, 3}));
  EXPECT_EQ(lanczos3(0), 1.F);
  EXPECT_EQ(normalize_u8(Pixels{0, 255}), (Floats{-1, 1}));
  EXPECT_EQ(resize_lanczos(Floats{0.25F}, 1, 1, 2, 1, 1), (Floats{0.25F, 0.25F}));
  EXPECT_EQ(resize_lanczos_u8(kGray, 5, 2, 3, 1, 1), kResized[1]);

  const Pixels white(4 * 3, 255);
  const Preprocessed s = preprocess_rgb8(white, 4, 1);
  EXPECT_TRUE(std::tie(s.tiles, s.rows, s.cols, s.tile) == std::tuple(5, 1, 4, 512));
  EXPECT_TRUE(preprocess_rgb8_opts(white, 4, 1, false).pixel_values == Floats(3 * 512 * 512, 1.F));
}

TEST(Released, TheKopitiamItemsWork) {
  const auto [width, height, data] = gray_to_rgb8(2, 1, Pixels{1, 2});
  EXPECT_TRUE(std::tie(width, height, data) == std::tuple(2, 1, Pixels{1, 1, 1, 2, 2, 2}));
  const Rgb8 red(1, 1, {255, 0, 0});
  EXPECT_EQ(red.view().data, red.data.data());
  EXPECT_EQ(resize_square(red, 2).data, (Pixels{255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0}));
  EXPECT_EQ(preprocess(red, {2, 2}), (Floats{1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1, -1}));
  EXPECT_EQ(preprocess(red).size(), 1024U * 768);
}

}  // namespace
