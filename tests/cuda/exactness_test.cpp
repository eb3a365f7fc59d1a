#include <fmt/format.h>

#include <cstdlib>
#include <numeric>

#include "on_device.hpp"

namespace tilefeed::test {
namespace {

using Exactness = GpuTest;

/// Seeds for each kernel. A real GPU has time for many more: set TILEFEED_TEST_SEEDS.
unsigned seed_count() {
  const char* text = std::getenv("TILEFEED_TEST_SEEDS");
  return text != nullptr ? std::stoul(text) : 40;
}

void check_random_batches(const detail::Gpu& gpu, unsigned first_seed, unsigned seeds, bool with_floats = false) {
  detail::CudaEngine engine(gpu);
  for (unsigned seed = first_seed; seed < first_seed + seeds; ++seed) {
    const auto [plan, images] = random_batch(seed, with_floats);
    Random random(seed);
    DeviceImages device(images);
    for (std::size_t i = 0; i < images.size(); ++i) {
      if (between(random, 0, 3) == 0) device.views[i] = images[i].view();
    }
    const GuardedOutput output(plan, between(random, 0, 3) == 0 ? between(random, 1, 7) : 0);
    const detail::Workload& workload = plan.workload();
    engine.run(workload, detail::checked_images(workload, device.views), detail::split_output(workload, output.span()),
               nullptr);
    ASSERT_TRUE(same_bits(plan, output.download(), reference_output(plan, images))) << "seed " << seed;
  }
}

void check_batch(const Plan& plan, const std::vector<Image>& images) {
  const DeviceImages device(images);
  const GuardedOutput output(plan);
  CudaPreprocessor().run(plan, device.views, output.span(), nullptr);
  EXPECT_TRUE(same_bits(plan, output.download(), reference_output(plan, images)));
}

TEST_F(Exactness, RandomBatches) { check_random_batches(detail::Gpu::open(0), 0, seed_count()); }

TEST_F(Exactness, RandomBatchesInSmallBricks) {
  detail::Gpu gpu = detail::Gpu::open(0);
  gpu.machine.shared_bytes = std::min(gpu.machine.shared_bytes, 12 << 10);
  check_random_batches(gpu, 1'000'000, seed_count());
}

TEST_F(Exactness, RandomBatchesOnThePlainKernel) {
  detail::Gpu gpu = detail::Gpu::open(0);
  gpu.machine.shared_bytes = 0;
  check_random_batches(gpu, 2'000'000, seed_count() / 4);
}

TEST_F(Exactness, RandomBatchesOfFloats) { check_random_batches(detail::Gpu::open(0), 3'000'000, seed_count(), true); }

TEST_F(Exactness, RandomBatchesOfFloatsWithLittleOrNoSharedMemory) {
  detail::Gpu gpu = detail::Gpu::open(0);
  for (const int bytes : {12 << 10, 0}) {
    gpu.machine.shared_bytes = std::min(gpu.machine.shared_bytes, bytes);
    check_random_batches(gpu, 4'000'000 + bytes, seed_count() / 4, true);
  }
}

TEST_F(Exactness, RandomPagesInEveryLayoutAndDType) {
  for (unsigned seed = 0; seed < seed_count() / 2; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<Image> images;
    for (int i = between(random, 1, 2); i > 0; --i) {
      images.push_back(random_image({between(random, 1, 600), between(random, 1, 600)}, random));
    }
    const PlanOptions options{static_cast<DType>(seed % 4), seed / 4 % 2 == 0 ? Layout::chw : Layout::patches};
    check_batch(make_plan(small_recipe(), sizes_of(images), options), images);
  }
}

TEST_F(Exactness, ChannelsLastAtEveryAlignment) {
  const std::vector images{noise_image({133, 91}, 1), noise_image({70, 90}, 2, PixelFormat::gray)};
  const DeviceImages device(images);
  for (const char* means : {"[0.5, 0.5, 0.5]", "[0.485, 0.456, 0.406]"}) {
    const std::string overrides =
        fmt::format(R"({{"max_num_patches": 30, "image_mean": {0}, "image_std": {0}}})", means);
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::u8}) {
      const Plan plan = make_plan(Recipe::from_config("siglip2-naflex", {.overrides = overrides}), sizes_of(images),
                                  {.dtype = dtype, .padded = true});
      for (const int misalignment : {0, 1, 2, 4}) {
        const GuardedOutput output(plan, misalignment);
        CudaPreprocessor().run(plan, device.views, output.span(), nullptr);
        ASSERT_TRUE(same_bits(plan, output.download(), reference_output(plan, images))) << misalignment;
      }
    }
  }
}

TEST_F(Exactness, ExtremeRatios) {
  const std::vector images{noise_image({60'000, 3}, 1), noise_image({2, 50'000}, 2), noise_image({1, 1}, 3),
                           noise_image({2500, 700}, 4, PixelFormat::gray)};
  check_batch(make_plan(Recipe::smolvlm({.longest_edge = 64, .tile_size = 32}), sizes_of(images)), images);
}

TEST_F(Exactness, MorePagesThanALaunchHolds) {
  std::vector<Image> images;
  for (int i = 0; i < 2 * detail::kMaxJobs + 3; ++i) images.push_back(noise_image({20 + i % 5, 31 - i % 3}, i));
  check_batch(make_plan(Recipe::smolvlm({.longest_edge = 32, .tile_size = 16}), sizes_of(images)), images);
}

TEST_F(Exactness, EveryByteUnderEveryFormula) {
  Image ramp = noise_image({16, 16}, 0, PixelFormat::gray);
  std::iota(ramp.bytes.begin(), ramp.bytes.end(), 0);
  for (const double std : {0.5, 0.229, 0.26862954, 1e-3, -7.0, 1e-36, 3e38}) {
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
      SCOPED_TRACE(std);
      const Recipe recipe =
          Recipe::smolvlm({.longest_edge = 16, .tile_size = 16, .mean = {0.5, 0.485, 0}, .std = {std, std, std}});
      check_batch(make_plan(recipe, std::array{ramp.layout.size}, {.dtype = dtype}), {ramp});
    }
  }
}

}  // namespace
}  // namespace tilefeed::test
