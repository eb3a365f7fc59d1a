// The CPU back end against the reference: on every instruction set, however the work is shared among threads.
#include <hwy/targets.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>

#include "base/system.hpp"
#include "cpu/instruction_sets.hpp"
#include "cpu/run.hpp"
#include "program/repack.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

namespace cpu = detail::cpu;

/// Checks that `run` writes `expected` and nothing around it, `misalignment` elements past the start of a cache line.
testing::AssertionResult writes_exactly(const Plan& plan, const Bytes& expected, int misalignment,
                                        const std::function<void(std::span<std::byte>)>& run) {
  constexpr std::size_t kGuardBytes = 256;
  constexpr std::byte kPoison{0xa5};
  const std::size_t shift = misalignment * element_bytes(plan.dtype());
  Bytes memory(2 * kGuardBytes + shift + expected.size(), kPoison);
  const std::size_t before = kGuardBytes - reinterpret_cast<std::uintptr_t>(memory.data()) % cpu::kLineBytes + shift;
  const auto output = std::span(memory).subspan(before, expected.size());
  run(output);
  const auto intact = [&](std::span<const std::byte> guard) {
    return std::ranges::all_of(guard, [&](std::byte value) { return value == kPoison; });
  };
  if (!intact(std::span(memory).first(before)) || !intact(std::span(memory).subspan(before + output.size()))) {
    return testing::AssertionFailure() << "a byte outside the output was written";
  }
  const Comparison comparison = compare(plan, output, expected);
  return comparison.equal() ? testing::AssertionSuccess() : testing::AssertionFailure() << comparison;
}

testing::AssertionResult equals_reference(const Plan& plan, const std::vector<Image>& images) {
  return writes_exactly(plan, reference_output(plan, images), 0,
                        [&](std::span<std::byte> output) { run_cpu(plan, views_of(images), output); });
}

class CpuTarget : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    cpu::use_instruction_set(GetParam());
    ASSERT_EQ(cpu::instruction_set(), GetParam());
  }
  void TearDown() override { cpu::use_instruction_set(cpu::instruction_sets().front()); }
};

/// `run_cpu` gives a small batch one thread and ordinary stores, so this makes the schedules of a large one.
cpu::Schedule random_schedule(std::size_t images, Random& random) {
  cpu::Schedule schedule{.threads = between(random, 1, 4), .streaming = between(random, 0, 1) == 1};
  for (std::size_t image = 0; image < images; ++image) {
    const int bands = std::array{1, 2, 3, 7, 16}[between(random, 0, 4)];
    for (int band = 0; band < bands; ++band) schedule.tasks.push_back({image, {band, bands}});
  }
  return schedule;
}

/// Turns runs of rows into copies of the row above, or into gray. In some such rows one component is left as it was.
void make_like_a_document(Image& image, Random& random) {
  const detail::PixelLayout layout = detail::layout_of(image.view());
  const Size size = image.layout.size;
  const auto at = [&](int x, int y, int plane) {
    return &image.bytes[layout.first - image.bytes.data() + y * layout.row_stride +
                        std::int64_t{x} * layout.pixel_stride + plane * layout.plane_stride];
  };
  for (int y = 1; y < size.height;) {
    const bool repeats = between(random, 0, 1) == 1;
    const bool is_gray = between(random, 0, 1) == 1;
    for (const int end = std::min(y + between(random, 1, 40), size.height); y < end; ++y) {
      const int count = size.width * layout.planes;
      const int spared =
          between(random, 0, 19) > 0 ? -1 : std::array{0, count - 1, between(random, 0, count - 1)}[y % 3];
      for (int i = 0; i < count; ++i) {
        const auto [x, plane] = std::div(i, layout.planes);
        const std::uint8_t* const model = at(x, repeats ? y - 1 : y, is_gray ? 0 : plane);
        if (i != spared) std::memmove(at(x, y, plane), model, layout.is_float ? sizeof(float) : 1);
      }
    }
  }
}

TEST_P(CpuTarget, RandomBatchesEqualTheReference) {
  const cpu::Kernels kernels = cpu::best_kernels();
  const unsigned first_seed =
      1000 * std::countr_zero(static_cast<std::uint64_t>(kernels.target)) + (kernels.adds_vnni ? 500 : 0);
  for (unsigned seed = first_seed; seed < first_seed + 100; ++seed) {
    Batch batch = random_batch(seed, /*with_floats=*/seed >= first_seed + 65);
    Random random(seed);
    for (Image& image : batch.images) {
      if (seed % 2 == 1) make_like_a_document(image, random);
    }
    const Bytes expected = reference_output(batch.plan, batch.images);
    const std::vector<ImageView> views = views_of(batch.images);
    ASSERT_TRUE(writes_exactly(batch.plan, expected, between(random, 0, 63),
                               [&](std::span<std::byte> output) { run_cpu(batch.plan, views, output, 1); }))
        << "seed " << seed;
    const detail::Workload& workload = batch.plan.workload();
    const cpu::Schedule schedule = random_schedule(workload.work.size(), random);
    ASSERT_TRUE(writes_exactly(batch.plan, expected, between(random, 0, 63),
                               [&](std::span<std::byte> output) {
                                 cpu::run_schedule(
                                     schedule, workload,
                                     detail::HostViews(workload, detail::checked_images(workload, views)).views(),
                                     detail::split_output(workload, output));
                               }))
        << "in bands, seed " << seed;
  }
}

TEST_P(CpuTarget, RandomRecipesEqualTheReference) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    Random random(seed);
    const int patch = std::array{2, 14, 16, 32}[between(random, 0, 3)];
    const Recipe recipe = Recipe::smolvlm({.longest_edge = between(random, 20, 250),
                                           .tile_size = patch * between(random, 1, 4),
                                           .split = between(random, 0, 4) > 0,
                                           .match = static_cast<Match>(between(random, 0, 1)),
                                           .patch_size = patch});
    // Neighbours of one size share a pipeline, unless one is gray.
    const Size size{between(random, 1, 300), between(random, 1, 300)};
    const std::vector images{random_image(size, random), random_image(size, random),
                             random_image({between(random, 1, 300), between(random, 1, 300)}, random)};
    const PlanOptions options{static_cast<DType>(between(random, 0, 3)), static_cast<Layout>(between(random, 1, 2))};
    ASSERT_TRUE(equals_reference(make_plan(recipe, sizes_of(images), options), images)) << "seed " << seed;
  }
}

// These straddle the reductions at which strips get shorter, and at which the plain kernels take over.
TEST_P(CpuTarget, ExtremeRatiosEqualTheReference) {
  const Recipe recipe = Recipe::smolvlm({.longest_edge = 40, .tile_size = 20});
  for (const int side : {1, 700, 7000, 8000, 30000}) {
    const std::vector images{noise_image({side, 9}, 1), noise_image({9, side}, 2, PixelFormat::bgra)};
    EXPECT_TRUE(equals_reference(make_plan(recipe, sizes_of(images)), images)) << "side " << side;
  }
}

// Each reduction has its own kernel, or its own number of lanes for an output.
TEST_P(CpuTarget, EveryReductionEqualsTheReference) {
  const Recipe recipe = Recipe::smolvlm({.longest_edge = 50, .tile_size = 50});
  for (int side = 20; side < 4000; side += side / 7) {
    const std::vector images{noise_image({side, 21}, 1), noise_image({9, side}, 2, PixelFormat::gray)};
    ASSERT_TRUE(equals_reference(make_plan(recipe, sizes_of(images)), images)) << "side " << side;
  }
}

TEST_P(CpuTarget, DocumentsEqualTheReference) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    Random random(seed);
    const Recipe recipe = Recipe::smolvlm({.longest_edge = between(random, 100, 900),
                                           .tile_size = 64,
                                           .match = static_cast<Match>(between(random, 0, 2))});
    std::vector images{random_image({between(random, 1, 130), 600}, random)};
    make_like_a_document(images[0], random);
    ASSERT_TRUE(equals_reference(make_plan(recipe, sizes_of(images)), images)) << "seed " << seed;
  }
}

// One row of the result has 29852 weights of 141, and the other 29853 of 140, so equal inputs give unequal rows.
TEST(CpuWeights, AFlatImageNeedNotStayFlat) {
  const Recipe recipe =
      Recipe::from_config("vit", {.overrides = R"({"resample": 4, "size": {"width": 1, "height": 2}})"});
  std::vector images{noise_image({1, 59705}, 1)};
  std::ranges::fill(images[0].bytes, 200);
  const Plan plan = make_plan(recipe, sizes_of(images), {.dtype = DType::u8});
  const Bytes expected = reference_output(plan, images);
  ASSERT_NE(expected[0], expected[1]);
  EXPECT_TRUE(equals_reference(plan, images));
}

TEST_P(CpuTarget, ChannelsLastEqualTheReference) {
  const std::vector images{noise_image({333, 211}, 1), noise_image({70, 190}, 2, PixelFormat::gray)};
  for (const DType dtype : {DType::f32, DType::bf16, DType::u8}) {
    for (const char* overrides : {"{}", R"({"image_mean": [0.485, 0.456, 0.406], "patch_size": 14})"}) {
      const Recipe recipe = Recipe::from_config("siglip2-naflex", {.overrides = overrides});
      EXPECT_TRUE(equals_reference(make_plan(recipe, sizes_of(images), {.dtype = dtype, .padded = true}), images));
    }
  }
}

// Two high limbs times 255 must fit in 16 bits, and so must each limb in a byte.
TEST(CpuWeights, NoFilterOvershootsByHalf) {
  for (int filter = 0; filter <= 5; ++filter) {
    for (int sizes = 0; sizes < 24 * 24; ++sizes) {
      const int out = sizes % 24 * 3 + 1;
      const detail::Weights weights =
          detail::compute_weights({detail::Axis::x, static_cast<Filter>(filter), sizes / 24 + 1, out, 0, out});
      for (int output = 0; output < out; ++output) {
        int positive = 0;
        for (const int weight : std::span(weights.taps(output), weights.stride)) positive += std::max(weight, 0);
        ASSERT_LT(positive, 3 << (detail::kWeightBits - 1)) << "filter " << filter << ", sizes " << sizes;
      }
    }
  }
}

TEST_P(CpuTarget, PresetsNeedNoLookUp) {
  if (cpu::best_kernels().method == cpu::Method::plain || (HWY_ARCH_X86 && cpu::best_kernels().target > HWY_AVX2)) {
    GTEST_SKIP() << "the formulas need fused multiply-adds";
  }
  for (const char* model : {"smolvlm", "clip", "dinov2"}) {
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
      const Plan plan = make_plan(Recipe::from_config(model), std::array{Size{64, 64}}, {.dtype = dtype});
      for (int channel = 0; channel < 3; ++channel) {
        EXPECT_NE(cpu::choose_encoder(cpu::best_kernels(), *plan.workload().work[0].values, channel).formula,
                  cpu::Formula::table)
            << model;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, CpuTarget, testing::ValuesIn(cpu::instruction_sets()),
                         [](const auto& target) { return target.param; });

Batch pages(const std::vector<Size>& sizes) {
  std::vector<Image> images;
  for (const Size size : sizes) images.push_back(noise_image(size, images.size()));
  return {make_plan(Recipe::smolvlm({.longest_edge = 768, .tile_size = 256}), sizes), std::move(images)};
}

TEST(CpuThreads, AnyCountGivesTheSameBits) {
  for (const Batch& batch : {pages({{900, 1100}}), pages({{620, 877}, {3, 500}, {620, 877}, {640, 200}})}) {
    const cpu::Schedule schedule = cpu::make_schedule(batch.plan.workload(), 8);
    ASSERT_EQ(schedule.threads, 8) << "the batch is too small to test threads";
    ASSERT_TRUE(schedule.streaming);
    const Bytes expected = reference_output(batch.plan, batch.images);
    for (const int threads : {0, 1, 2, 3, 8, 1000}) {
      EXPECT_TRUE(writes_exactly(
          batch.plan, expected, threads % 16,
          [&](std::span<std::byte> output) { run_cpu(batch.plan, views_of(batch.images), output, threads); }))
          << threads << " threads";
    }
  }
}

TEST(CpuThreads, CallsMayOverlap) {
  std::vector<std::future<testing::AssertionResult>> calls;
  for (int i = 0; i < 4; ++i) {
    calls.push_back(std::async(std::launch::async, [i] {
      const Batch batch = pages({{400, 100 + i % 2}});
      return equals_reference(batch.plan, batch.images);
    }));
  }
  for (auto& call : calls) EXPECT_TRUE(call.get());
}

TEST(CpuThreads, AForkedChildRunsThreadsIntoFreshMemory) {
  const Batch batch = pages({{620, 877}});
  ASSERT_TRUE(equals_reference(batch.plan, batch.images));
  const Bytes expected = reference_output(batch.plan, batch.images);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    void* memory = mmap(nullptr, expected.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const std::span output(static_cast<std::byte*>(memory), expected.size());
    run_cpu(batch.plan, views_of(batch.images), output, 3);
    _exit(std::ranges::equal(output, expected) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

std::optional<int> quota_of(const std::vector<std::pair<std::string, std::string>>& files) {
  const auto root = std::filesystem::path(testing::TempDir()) / ("tilefeed-cgroup-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const std::optional<int> cpus = detail::cgroup_cpus(root);
  std::filesystem::remove_all(root);
  return cpus;
}

TEST(CpuThreads, TheTightestQuotaCounts) {
  const std::string groups = "proc/self/cgroup";
  EXPECT_EQ(quota_of({}), std::nullopt);
  EXPECT_EQ(quota_of({{groups, "0::/"}, {"sys/fs/cgroup/cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(quota_of({{groups, "0::/"}, {"sys/fs/cgroup/cpu.max", "50000 100000"}}), 1);
  EXPECT_EQ(quota_of({{groups, "0::/pod/job"},
                      {"sys/fs/cgroup/pod/cpu.max", "250000 100000"},
                      {"sys/fs/cgroup/pod/job/cpu.max", "800000 100000"}}),
            3);
  for (const auto& [quota, cpus] : {std::pair{"400000", std::optional(4)}, {"-1", std::nullopt}}) {
    EXPECT_EQ(quota_of({{groups, "3:cpuset:/\n2:cpu,cpuacct:/docker/1f"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota},
                        {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}}),
              cpus);
  }
}

TEST(CpuThreads, ANegativeCountIsRefused) {
  const Batch batch = pages({{40, 1}});
  Bytes output(batch.plan.output_bytes());
  EXPECT_THAT([&] { run_cpu(batch.plan, views_of(batch.images), output, -1); }, refuses("the thread count is -1"));
}

}  // namespace
}  // namespace tilefeed::test
