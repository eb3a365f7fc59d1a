// What the library asks of CUDA: its contexts, its allocations and the bytes that it uploads.
#include <cstring>
#include <thread>

#include "cuda/runtime/buffer_cache.hpp"
#include "cuda/runtime/engine_pool.hpp"
#include "cuda/runtime/output_slots.hpp"
#include "on_device.hpp"
#include "spy.hpp"

namespace tilefeed::test {
namespace {

using Calls = GpuTest;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

/// Every kind of object that the library makes on a GPU, used and destroyed.
void use_everything(int device) {
  for (const int height : {90, 190}) {
    const std::vector images{noise_image({120, height}, 1)};
    const Plan plan = make_plan(small_recipe(), sizes_of(images));
    const DeviceBuffer output(plan.output_bytes(), device);
    CudaPreprocessor gpu(device);
    gpu.run(make_plan(Recipe::square({.size = 16}), sizes_of(images)), views_of(images), output.span(), nullptr);
    gpu.run(plan, views_of(images), output.span(), nullptr);
    Bytes actual(plan.output_bytes());
    output.download(actual);
    EXPECT_TRUE(same_bits(plan, actual, reference_output(plan, images)));
    static_cast<void>(gpu.prepare(plan, nullptr));
    detail::make_device_slots(device, nullptr)->fill(0, plan, views_of(images));
  }
}

TEST_F(Calls, WorkOnAnotherGpuLeavesAThreadWithoutAContextAndMakesNoneOnGpu0) {
  std::jthread([] {
    spy::take_log();
    use_everything(spy::kSecondGpu);
    const spy::Log log = spy::take_log();
    EXPECT_EQ(spy::current_context(), nullptr);
    EXPECT_THAT(log.contexts_used, ElementsAre(spy::kSecondGpu));
    EXPECT_THAT(log.calls_outside_contexts, IsEmpty());
    EXPECT_EQ(log.count("cudaSetDevice"), 0);
    for (const char* call : {"cudaFree", "cudaFreeAsync", "cudaFreeHost", "cudaEventDestroy", "cudaStreamDestroy"}) {
      EXPECT_GT(log.count(call), 0) << call;
    }
  }).join();
}

TEST_F(Calls, TheCallersOwnContextComesBackEvenAfterAnError) {
  std::jthread([] {
    int own = 0;
    spy::current_context() = reinterpret_cast<CUctx_st*>(&own);
    use_everything(0);
    const Plan plan = make_plan(small_recipe(), std::array{Size{9, 9}});
    Bytes host(plan.output_bytes());
    EXPECT_THAT([&] { compare_on_device(plan, host, host, nullptr); }, refuses("is in host memory"));
    EXPECT_EQ(spy::current_context(), reinterpret_cast<CUctx_st*>(&own));
  }).join();
}

TEST_F(Calls, AGpuThatIsCountedButUnusableSaysWhy) {
  spy::take_log();
  EXPECT_THAT(cuda_unavailable_reason(spy::kOldGpu), Optional(HasSubstr("GPU 2 has compute capability 7.0")));
  EXPECT_THAT(cuda_unavailable_reason(spy::kTakenGpu), Optional(HasSubstr("opening GPU 3: cudaErrorDevicesUnavail")));
  EXPECT_THAT([] { CudaPreprocessor(int{spy::kOldGpu}); }, testing::ThrowsMessage<CudaError>(HasSubstr("7.5")));
  EXPECT_THAT(spy::take_log().contexts_used, IsEmpty());
}

TEST_F(Calls, AGpuWithoutMemoryPoolsWorks) {
  spy::take_log();
  use_everything(spy::kGpuWithoutPools);
  const spy::Log log = spy::take_log();
  EXPECT_EQ(log.count("cudaMemPoolCreate") + log.count("cudaMallocFromPoolAsync") + log.count("cudaFreeAsync"), 0);
  EXPECT_EQ(log.count("cudaMalloc"), log.count("cudaFree"));
}

/// The log of a second, equal call. The first one also uploads weights.
spy::Log warm_call(const Plan& plan, const std::vector<Image>& images, const std::vector<ImageView>& views) {
  CudaPreprocessor gpu;
  const GuardedOutput first(plan);
  const GuardedOutput second(plan);
  gpu.run(plan, views, first.span(), nullptr);
  EXPECT_TRUE(same_bits(plan, first.download(), reference_output(plan, images)));
  spy::take_log();
  gpu.run(plan, views, second.span(), nullptr);
  spy::Log log = spy::take_log();
  EXPECT_TRUE(second.download() == first.download());
  EXPECT_EQ(log.allocations_and_frees(), 0);
  return log;
}

TEST_F(Calls, PageablePixelsTravelAsThreeBytesOrOne) {
  using enum PixelFormat;
  for (const PixelFormat format : {gray, rgb, bgr, rgba, bgra, planar_rgb}) {
    const std::vector images{noise_image({101, 67}, 1, format, /*row_padding=*/7)};
    const spy::Log log = warm_call(make_plan(small_recipe(), sizes_of(images)), images, views_of(images));
    EXPECT_EQ(log.uploaded_bytes, 101 * 67 * (format == gray ? 1 : 3)) << static_cast<int>(format);
    EXPECT_EQ(log.count("cudaEventSynchronize") + log.count("cudaStreamSynchronize"), 0);
  }
}

TEST_F(Calls, RowsThatACropDropsStayOnTheHost) {
  // 64x640 becomes 32x320, of which rows 144 to 175 are kept. Bicubic reaches 4 rows from each one's centre, which
  // for those two is at 289 and 351, so rows 285 to 354 are weighed.
  const Recipe recipe = Recipe::from_config("clip", {.overrides = R"({"size": 32, "crop_size": 32})"});
  const std::vector images{noise_image({64, 640}, 1)};
  EXPECT_EQ(warm_call(make_plan(recipe, sizes_of(images)), images, views_of(images)).uploaded_bytes, 70 * 64 * 3);
}

TEST_F(Calls, PinnedPixelsAreReadInPlaceAndWaitedForUnlessTheCallerKeepsThem) {
  for (const PixelFormat format : {PixelFormat::rgb, PixelFormat::bgra, PixelFormat::planar_rgb}) {
    for (const Memory memory : {Memory::host, Memory::pinned}) {
      const std::vector images{noise_image({101, 67}, 1, format, format == PixelFormat::rgb ? 0 : 7)};
      const detail::PinnedBuffer pinned = detail::make_pinned(0, images[0].bytes.size());
      std::memcpy(pinned.get(), images[0].bytes.data(), images[0].bytes.size());
      ImageView view = images[0].view();
      view.data = reinterpret_cast<const std::uint8_t*>(pinned.get());
      view.memory = memory;
      const spy::Log log = warm_call(make_plan(small_recipe(), sizes_of(images)), images, {view});
      ASSERT_EQ(log.upload_sources.size(), format == PixelFormat::planar_rgb ? 3 : 1);
      EXPECT_EQ(log.upload_sources[0], view.data);
      EXPECT_EQ(log.count("cudaEventSynchronize"), memory == Memory::host ? 1 : 0);
    }
  }
}

TEST_F(Calls, ABatchLargerThanEveryRingIsRightAndFreeOnReturnAndPinsABoundedAmount) {
  // Nearest keeps the kernels cheap, and its rows span the whole image.
  std::vector<Image> images;
  for (unsigned i = 0; i < 11; ++i) {
    images.push_back(noise_image({3001, 1000}, i, i % 2 == 0 ? PixelFormat::rgb : PixelFormat::rgba, 4));
  }
  const Plan plan = make_resize_plan(sizes_of(images), {7, 500}, {.filter = Filter::nearest});
  Bytes expected(plan.output_bytes());
  run_cpu(plan, views_of(images), expected);
  const GuardedOutput output(plan);
  spy::take_log();
  CudaPreprocessor gpu(0, /*threads=*/3);
  gpu.run(plan, views_of(images), output.span(), nullptr);
  for (Image& image : images) std::ranges::fill(image.bytes, 0);
  EXPECT_TRUE(same_bits(plan, output.download(), expected));
  const spy::Log log = spy::take_log();
  EXPECT_GT(log.uploaded_bytes, std::size_t{90} << 20);
  EXPECT_EQ(log.pinned_bytes, std::size_t{40} << 20);
}

TEST_F(Calls, APoolRunsAStreamPastAnotherThatIsHeldUp) {
  const std::vector images{noise_image({90, 120}, 1)};
  const Plan plan = make_plan(small_recipe(), sizes_of(images));
  const DeviceImages device(images);
  const std::array image{detail::strided_image(device.views[0])};
  const std::array streams{make_stream(), make_stream()};
  const std::array outputs{GuardedOutput(plan), GuardedOutput(plan)};
  detail::EnginePool pool(detail::Gpu::open(0));
  pool.run(plan.workload(), image, std::array{outputs[0].span()}, streams[0].get(), 0);
  cudaStreamSynchronize(streams[0].get());

  StreamHold hold(streams[0].get());
  for (int i = 0; i < 2; ++i) pool.run(plan.workload(), image, std::array{outputs[i].span()}, streams[i].get(), 0);
  EXPECT_TRUE(same_bits(plan, outputs[1].download(streams[1].get()), reference_output(plan, images)));
  EXPECT_TRUE(hold.release());
  EXPECT_TRUE(same_bits(plan, outputs[0].download(streams[0].get()), reference_output(plan, images)));
}

TEST_F(Calls, TheBufferCacheReusesWhatFitsAndFreesOnRequest) {
  const auto cache = std::make_shared<detail::BufferCache>(0);
  const std::byte* first = cache->take(100'000)->buffer.span().data();
  spy::take_log();
  EXPECT_EQ(cache->take(101'000)->buffer.span().data(), first);
  EXPECT_EQ(spy::take_log().allocations_and_frees(), 0);
  EXPECT_NE(cache->take(1000)->buffer.span().data(), first);
  cache->clear();
  EXPECT_EQ(spy::take_log().count("cudaFree"), 2);
}

}  // namespace
}  // namespace tilefeed::test
