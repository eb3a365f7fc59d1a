// Streams, graphs, caches, refusals and the comparison.
#include <cstring>
#include <thread>

#include "on_device.hpp"
#include "program/values.hpp"

namespace tilefeed::test {
namespace {

using detail::check;
using Runtime = GpuTest;

struct Work {
  explicit Work(std::vector<Image> pages, DType dtype = DType::f32)
      : images(std::move(pages)),
        plan(make_plan(small_recipe(), sizes_of(images), {.dtype = dtype})),
        device(images),
        output(plan) {}

  [[nodiscard]] testing::AssertionResult is_right(cudaStream_t stream) const {
    return same_bits(plan, output.download(stream), reference_output(plan, images));
  }

  std::vector<Image> images;
  Plan plan;
  DeviceImages device;
  GuardedOutput output;
};

Work page(int seed) { return Work({noise_image({90 + 7 * seed, 200 - 9 * seed}, seed)}); }

TEST_F(Runtime, AGraphReplaysAfterItsPreprocessorIsGone) {
  Work work({noise_image({155, 219}, 1), noise_image({300, 120}, 2, PixelFormat::gray)}, DType::bf16);
  const Stream stream = make_stream();
  std::optional<CudaPreprocessor> gpu(std::in_place);
  const CudaPlan ready = gpu->prepare(work.plan, stream.get());
  const DeviceBuffer workspace(ready.workspace_bytes() + 1);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), "capture");
  EXPECT_THAT([&] { gpu->run(work.plan, work.device.views, work.output.span(), stream.get()); }, refuses("graph"));
  EXPECT_THAT([&] { (void)gpu->prepare(work.plan, stream.get()); }, refuses("graph"));
  ready.run(work.device.views, work.output.span(), workspace.span().subspan(1), stream.get());
  check(cudaStreamEndCapture(stream.get(), &graph), "capture");
  check(cudaGraphInstantiate(&replay, graph, 0), "instantiate");
  EXPECT_TRUE(work.output.untouched());

  for (int seed = 0; seed < 3; ++seed) {
    const Work other = page(seed);
    gpu->run(other.plan, other.device.views, other.output.span(), stream.get());
    EXPECT_TRUE(other.is_right(stream.get()));
  }
  gpu.reset();
  for (const unsigned seed : {3, 4}) {
    work.images[0] = noise_image(work.images[0].layout.size, seed);
    work.device.buffers[0].upload(std::as_bytes(std::span(work.images[0].bytes)), stream.get());
    check(cudaGraphLaunch(replay, stream.get()), "replay");
    EXPECT_TRUE(work.is_right(stream.get()));
  }
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

TEST_F(Runtime, OnePreprocessorTakesTwoStreamsInTurnWhileItsCacheEvicts) {
  const std::array streams{make_stream(), make_stream()};
  std::vector<Work> works;
  for (int i = 0; i < 6; ++i) works.push_back(page(i / 2));
  detail::CudaEngine engine(detail::Gpu::open(0), /*table_cache_bytes=*/1);
  for (std::size_t i = 0; i < works.size(); ++i) {
    const detail::Workload& workload = works[i].plan.workload();
    engine.run(workload, detail::checked_images(workload, works[i].device.views), std::array{works[i].output.span()},
               streams[i % 2].get());
  }
  for (std::size_t i = works.size(); i-- > 0;) EXPECT_TRUE(works[i].is_right(streams[i % 2].get())) << i;
}

TEST_F(Runtime, ThreadsRunTheirOwnPreprocessorsAndOneSharedPlanAtOnce) {
  const CudaPlan shared = CudaPreprocessor().prepare(page(0).plan, nullptr);
  std::vector<std::jthread> threads;
  for (int thread = 1; thread <= 3; ++thread) {
    threads.emplace_back([&shared, thread] {
      const Stream stream = make_stream();
      CudaPreprocessor gpu;
      const Work own = page(thread);
      const Work same_size({noise_image(page(0).images[0].layout.size, thread)});
      const DeviceBuffer workspace(shared.workspace_bytes());
      gpu.run(own.plan, views_of(own.images), own.output.span(), stream.get());
      shared.run(same_size.device.views, same_size.output.span(), workspace.span(), stream.get());
      EXPECT_TRUE(own.is_right(stream.get()));
      EXPECT_TRUE(same_size.is_right(stream.get()));
    });
  }
}

TEST_F(Runtime, AWarmCallDoesNotWaitForItsStream) {
  const Work work = page(0);
  const Stream stream = make_stream();
  CudaPreprocessor gpu;
  gpu.run(work.plan, work.device.views, work.output.span(), stream.get());
  check(cudaStreamSynchronize(stream.get()), "warm-up");

  StreamHold hold(stream.get());
  gpu.run(work.plan, work.device.views, work.output.span(), stream.get());
  EXPECT_TRUE(hold.release());
  EXPECT_TRUE(work.is_right(stream.get()));
}

TEST_F(Runtime, TheRingCarriesMoreThanItHoldsAndFreesTheHostBytesAtOnce) {
  Image host = noise_image({1'000'003, 9}, 1, PixelFormat::gray);
  const std::span<const std::byte> bytes = std::as_bytes(std::span(host.bytes));
  const Bytes expected(bytes.begin(), bytes.end());
  const DeviceBuffer device(expected.size());
  detail::PinnedRing ring(0, /*slots=*/2);
  ring.upload(bytes, device.span().data(), nullptr);
  std::fill(host.bytes.begin(), host.bytes.end(), 0);
  Bytes actual(expected.size());
  device.download(actual);
  EXPECT_TRUE(actual == expected);
}

TEST_F(Runtime, APreparedPlanBlendsAlphaIntoABufferForEachTensor) {
  const Recipe recipe = Recipe::from_config("deepseek-ocr2", {.overrides = R"({"size": 50, "tile_size": 31})"});
  const std::vector images{noise_image({90, 40}, 1, PixelFormat::bgra_on_white), noise_image({20, 30}, 2)};
  const Plan plan = make_plan(recipe, sizes_of(images));
  const DeviceImages device(images);
  const CudaPlan ready = CudaPreprocessor().prepare(plan, nullptr);
  const DeviceBuffer workspace(ready.workspace_bytes_for(device.views));
  EXPECT_GE(workspace.span().size(), ready.workspace_bytes() + std::size_t{90} * 40 * 3);
  const std::array buffers{DeviceBuffer(plan.tensors()[0].bytes), DeviceBuffer(plan.tensors()[1].bytes)};
  EXPECT_THAT([&] { ready.run_to_buffers(device.views, std::array{buffers[0].span()}, workspace.span(), nullptr); },
              refuses("1 outputs were given, but the plan has 2 tensors"));
  ready.run_to_buffers(device.views, std::array{buffers[0].span(), buffers[1].span()}, workspace.span(), nullptr);

  Bytes actual(plan.output_bytes(), std::byte{1});  // The gap between the tensors is not compared.
  for (int i = 0; i < 2; ++i)
    buffers[i].download(std::span(actual).subspan(plan.tensors()[i].offset_bytes, plan.tensors()[i].bytes));
  const Bytes expected = reference_output(plan, images);
  EXPECT_TRUE(compare(plan, actual, expected).equal());
  actual.back() ^= std::byte{1};
  const Comparison found = compare_on_device(plan, uploaded(actual).span(), uploaded(expected).span(), nullptr);
  ASSERT_EQ(found.differing, 1);
  EXPECT_EQ(std::tuple(found.first->image, found.first->x), std::tuple(0, 30));
  EXPECT_EQ(found.first->index, plan.output_bytes() / element_bytes(plan.dtype()) - 1);
}

TEST_F(Runtime, TheWorkspaceStopsGrowingWithTheBatch) {
  CudaPreprocessor gpu;
  const auto bytes = [&](std::size_t pages) {
    return gpu.prepare(make_plan(small_recipe(), std::vector(pages, Size{155, 219})), nullptr).workspace_bytes();
  };
  EXPECT_GT(bytes(1), 0U);
  EXPECT_LE(bytes(1), 192U * 256 * 3);
  EXPECT_EQ(bytes(1000), bytes(64));
}

TEST_F(Runtime, RefusesBadArgumentsAndWritesNothing) {
  const Work work = page(0);
  CudaPreprocessor gpu;
  const CudaPlan ready = gpu.prepare(work.plan, nullptr);
  const DeviceBuffer workspace(ready.workspace_bytes());
  const std::span<std::byte> output = work.output.span();
  const auto running = [&](ImageView image, std::span<std::byte> to) {
    return [&, image, to] { gpu.run(work.plan, std::array{image}, to, nullptr); };
  };
  const auto replaying = [&](ImageView image, std::span<std::byte> scratch) {
    return [&, image, scratch] { ready.run(std::array{image}, output, scratch, nullptr); };
  };
  const ImageView good = work.device.views[0];
  ImageView host_as_device = work.images[0].view();
  host_as_device.memory = Memory::device;
  ImageView device_as_host = good;
  device_as_host.memory = Memory::host;
  ImageView short_stride = good;
  short_stride.row_stride_bytes = 5;
  Bytes host(std::max(output.size(), ready.workspace_bytes()));

  EXPECT_THAT(running(host_as_device, output), refuses("image 0: it is marked as device memory, but is in host"));
  EXPECT_THAT(running(device_as_host, output), refuses("image 0: it is marked as host memory, but is on GPU 0"));
  EXPECT_THAT(running(short_stride, output), refuses("the row stride is 5 bytes"));
  EXPECT_THAT(running(good, host), refuses("the output is in host memory"));
  EXPECT_THAT(running(good, output.first(output.size() - 1)), refuses("but the plan needs"));
  EXPECT_THAT(replaying(work.images[0].view(), workspace.span()), refuses("a CudaPlan cannot read"));
  EXPECT_THAT(replaying(good, workspace.span().subspan(1)), refuses("the workspace has"));
  EXPECT_THAT(replaying(good, host), refuses("the workspace is in host memory"));
  EXPECT_THAT([&] { compare_on_device(work.plan, output, host, nullptr); }, refuses("expected tensor is in host"));
  EXPECT_THAT([&] { DeviceBuffer(4).upload(host); }, refuses("the device buffer has 4"));
  EXPECT_THAT([] { CudaPreprocessor(99); }, testing::ThrowsMessage<CudaError>(testing::HasSubstr("no GPU 99")));
  EXPECT_TRUE(work.output.untouched());
}

TEST_F(Runtime, TheComparisonCountsAndLocatesDifferences) {
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::u8}) {
    const Plan plan = make_plan(small_recipe(), std::array{Size{100, 200}}, {.dtype = dtype});
    const Bytes zeros(plan.output_bytes());
    Bytes changed = zeros;
    const auto set = [&](std::size_t index, float value) {
      const auto bits = dtype == DType::u8 ? static_cast<std::uint32_t>(value) : detail::float_to_bits(value, dtype);
      std::memcpy(&changed[index * element_bytes(dtype)], &bits, element_bytes(dtype));
    };
    const std::size_t first = ((2 * 3 + 1) * 64 + 5) * 64 + 7;
    set(first, 2);
    set(first + 1, 9);
    set(changed.size() / element_bytes(dtype) - 1, 4);

    const DeviceBuffer expected = uploaded(zeros);
    EXPECT_TRUE(compare_on_device(plan, uploaded(zeros).span(), expected.span(), nullptr).equal());
    const Comparison found = compare_on_device(plan, uploaded(changed).span(), expected.span(), nullptr);
    EXPECT_EQ(found.differing, 3);
    EXPECT_EQ(found.largest_difference, 9);
    ASSERT_TRUE(found.first);
    const Difference& at = *found.first;
    EXPECT_EQ(std::tuple(at.tile, at.channel, at.y, at.x, at.actual, at.expected), std::tuple(2, 1, 5, 7, 2, 0));
  }
}

}  // namespace
}  // namespace tilefeed::test
