// The C API on the caller's own device memory and stream.
#include <cuda_runtime.h>

#include "owned.hpp"

namespace tilefeed::test {
namespace {

TEST(CApiOnTheGpu, ARunAndACapturedRunGiveTheReferencesBits) {
  if (const auto reason = cuda_unavailable_reason()) GTEST_SKIP() << *reason;
  const char* overrides = R"({"size.longest_edge": 128, "max_image_size.longest_edge": 64})";
  const tilefeed_recipe_options settings{sizeof settings, overrides};
  const auto plan = c_plan("smolvlm", {{90, 161}}, nullptr, &settings);
  const Plan expected = make_plan(Recipe::from_config("smolvlm", {overrides}), std::array{Size{90, 161}});
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  const DeviceBuffer output(expected.output_bytes());
  const auto expect_output_of = [&](const Image& image) {
    Bytes actual(expected.output_bytes());
    output.download(actual, stream);
    EXPECT_TRUE(same_bits(expected, actual, reference_output(expected, {image})));
  };

  auto gpu = made(tilefeed_gpu_free, tilefeed_gpu_open, 0, 0);
  const Image first = noise_image({90, 161}, 1);
  tilefeed_image image = c_image(first);
  call(tilefeed_gpu_run, gpu.get(), plan.get(), &image, 1, output.span().data(), output.span().size(), stream);
  expect_output_of(first);

  const auto prepared = made(tilefeed_prepared_free, tilefeed_gpu_prepare, gpu.get(), plan.get(), stream);
  gpu.reset();
  const Image second = noise_image({90, 161}, 2);
  DeviceBuffer input(second.bytes.size());
  input.upload(std::as_bytes(std::span(second.bytes)), stream);
  image.data = input.span().data();
  image.memory = TILEFEED_DEVICE;
  std::size_t bytes = 0;
  call(tilefeed_prepared_workspace_bytes, prepared.get(), &image, 1, &bytes);
  const DeviceBuffer workspace(bytes + 1);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  call(tilefeed_prepared_run, prepared.get(), &image, 1, output.span().data(), output.span().size(),
       workspace.span().data(), bytes, stream);
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&replay, graph, 0), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(replay, stream), cudaSuccess);
  expect_output_of(second);
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}

}  // namespace
}  // namespace tilefeed::test
