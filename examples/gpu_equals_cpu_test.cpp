// A test for your own suite: with your settings and sizes, the GPU gives the CPU's bits. It needs no CUDA header.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <tilefeed/tilefeed.hpp>

namespace {

TEST(Preprocessing, GpuEqualsCpu) {
  if (const auto reason = tilefeed::cuda_unavailable_reason()) GTEST_SKIP() << *reason;

  // Noise shows a wrong tap or clamp that a smooth picture would hide.
  const tilefeed::Size size{.width = 310, .height = 438};
  std::vector<std::uint8_t> pixels(std::size_t{3} * size.width * size.height);
  std::ranges::generate(pixels, std::mt19937(1));
  const std::array pages{tilefeed::ImageView{.data = pixels.data(), .size = size}};

  const auto recipe = tilefeed::Recipe::smolvlm({.longest_edge = 512, .tile_size = 128});
  const tilefeed::Plan plan = tilefeed::make_plan(
      recipe, std::array{size}, {.dtype = tilefeed::DType::bf16, .layout = tilefeed::Layout::patches});

  std::vector<std::byte> from_cpu(plan.output_bytes());
  tilefeed::run_cpu(plan, pages, from_cpu);

  tilefeed::CudaPreprocessor gpu;
  const tilefeed::DeviceBuffer output(plan.output_bytes());
  gpu.run(plan, pages, output.span(), /*stream=*/nullptr);
  std::vector<std::byte> from_gpu(plan.output_bytes());
  output.download(from_gpu);

  const tilefeed::Comparison comparison = tilefeed::compare(plan, from_gpu, from_cpu);
  EXPECT_TRUE(comparison.equal()) << comparison;
}

}  // namespace
