// The host half of the CUDA back end, which needs no GPU.
#include <cmath>

#include "cuda/kernels/fragments.hpp"
#include "cuda/schedule/choose_encoding.hpp"
#include "cuda/schedule/launches.hpp"
#include "program/values.hpp"
#include "program/weights.hpp"
#include "support/gpus.hpp"
#include "support/support.hpp"

namespace tilefeed::detail {
namespace {

constexpr std::array kGpus{test::kH100, test::kA100, test::kL4, test::kRtx4090};

int recombined(std::uint32_t low, std::uint32_t middle, std::uint32_t top) {
  return static_cast<std::int8_t>(top) * 65536 + static_cast<int>(middle * 256 + low);
}

/// The weight that a pass's mma gives to one input of a window, read by the PTX ISA's layouts for m16n8k32.
int weight_in_fragments(const Chain* chain, int pass_index, int group, int output, int input) {
  const PassTable& pass = chain->passes[pass_index];
  const int within = input % kSliceInputs;
  // Along y, ldmatrix and the byte permutes leave rows 2t, 2t + 1, 2t + 8 and 2t + 9 at k = 4t to 4t + 3.
  const int k =
      pass.axis == Axis::x ? within : within / 16 * 16 + within % 8 / 2 * 4 + within % 16 / 8 * 2 + within % 2;
  // Along x, the sums in columns 2t and 2t + 1 of the two products are packed as outputs 4t to 4t + 3.
  const int g = pass.axis == Axis::x ? output / 4 * 2 + output % 2 : output % 8;
  const int word = pass.axis == Axis::x ? output % 4 / 2 * 2 + k / 16 : k / 16 * 2 + output / 8;
  const auto limb = [&](int index) {
    const int fragment = input / kSliceInputs * kLimbs + index;
    return fragment_word(chain, pass_index,
                         (group * fragment_bytes(pass.slices) + kWindowBytes) / 4 +
                             (fragment * 32 + 4 * g + k % 16 / 4) * 4 + word) >>
               (8 * (k % 4)) &
           0xff;
  };
  return recombined(limb(0), limb(1), limb(2));
}

/// Each output that a span holds must get exactly its taps, from inputs that the span holds.
void check_pass(const Chain* chain, int index, const Span& span, const Weights& weights) {
  const PassTable& pass = chain->passes[index];
  const Range in = span.levels[index];
  const Range out = span.levels[index + 1];
  for (int output = out.first; output < out.end(); output += 3) {
    ASSERT_GE(weights.begin[output], in.first);
    ASSERT_LE(weights.end[output], in.end());
    const int group = span.first_group[index] + (output - out.first) / kGroupOutputs;
    const int window = in.first + table_at<Group>(chain, pass.groups)[group].window;
    std::vector<int> expected(static_cast<std::size_t>(pass.slices) * kSliceInputs);
    for (int input = weights.begin[output]; input < weights.end[output]; ++input) {
      expected.at(input - window) = weights.taps(output)[input - weights.begin[output]];
    }
    for (int input = 0; input < std::ssize(expected); ++input) {
      ASSERT_EQ(weight_in_fragments(chain, index, group, (output - out.first) % kGroupOutputs, input), expected[input]);
    }
  }
}

void check_chain(const ChainPlan& plan, const ImageTables& tables, const ChainLaunch& step) {
  const auto* chain = reinterpret_cast<const Chain*>(tables.bytes.data() + step.chain_offset);
  const Span* first = table_at<Span>(chain, sizeof(Chain));
  for (const Axis axis : {Axis::x, Axis::y}) {
    const std::span spans = axis == Axis::x ? std::span(first, step.brick_columns)
                                            : std::span(first + step.brick_columns, step.blocks / step.brick_columns);
    for (int sink = 0; sink < chain->sink_count; ++sink) {
      int covered = 0;
      for (const Span& span : spans) {
        const Range held = span.levels[chain->sinks[sink].level];
        ASSERT_EQ(span.owned[sink].first, covered);
        covered = span.owned[sink].end();
        ASSERT_TRUE(held.first <= span.owned[sink].first && covered <= held.end());
      }
      const Size size = plan.shape.size_at(chain->sinks[sink].level);
      ASSERT_EQ(covered, axis == Axis::x ? size.width : size.height);
    }
    for (int i = 0; i < chain->pass_count; ++i) {
      if (chain->passes[i].axis != axis) continue;
      for (const Span& span : spans) check_pass(chain, i, span, *cached_weights(plan.shape.passes[i]));
    }
  }
}

TEST(Schedule, BricksCoverEachSinkOnceWithTheRightWeightsAndFitSharedMemory) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    const ImageProgram program = *test::random_batch(seed).plan.workload().work[0].program;
    const int planes = seed % 2 == 0 ? 3 : 1;
    Machine machine = machine_of(kGpus[seed / 2 % kGpus.size()]);
    if (seed % 3 != 0) machine.shared_bytes = 12 << 10;
    const ChainPlans plans = plan_chains(program, planes, machine);
    const ImageTables tables = make_tables(program, planes, machine);
    for (std::size_t i = 0; i < tables.chains.size(); ++i) {
      ASSERT_LE(tables.chains[i].shared_bytes, machine.shared_bytes);
      if (tables.chains[i].kernel == Kernel::bricks) check_chain(plans.chains[i], tables, tables.chains[i]);
      if (HasFailure()) return;
    }
  }
}

TEST(Schedule, ThreeLimbsHoldEveryWeight) {
  for (int filter = 0; filter <= 5; ++filter) {
    for (int sizes = 0; sizes < 24 * 24; ++sizes) {
      const int out = sizes % 24 * 3 + 1;
      for (const int weight :
           compute_weights({Axis::x, static_cast<Filter>(filter), sizes / 24 + 1, out, 0, out}).values) {
        ASSERT_EQ(recombined(limb_of(weight, 0), limb_of(weight, 1), limb_of(weight, 2)), weight);
      }
    }
  }
}

TEST(Schedule, EverydayBatchesTakeThreeTensorCoreLaunchesAtMost) {
  for (const Size size :
       {Size{1240, 1754}, Size{1754, 1240}, Size{2550, 3300}, Size{4032, 3024}, Size{640, 480}, Size{1080, 2400}}) {
    const Plan plan = make_plan(Recipe::smolvlm(), std::array{size});
    const ImageTables tables = make_tables(*plan.workload().work[0].program, 3, machine_of(test::kH100));
    const DeviceTables device{tables.chains, tables.bytes.data()};
    std::vector<std::byte> memory(std::size_t{3} * 4096 * 4096);
    const ImageView image{reinterpret_cast<const std::uint8_t*>(memory.data()), size};
    const Encoding encoding;
    const std::vector pages(16, PlacedWork{&device, &encoding, layout_of(image), memory.data(), memory.data()});
    int launches = 0;
    schedule_launches(pages, [&](const Launch& launch, LaunchShape shape) {
      ++launches;
      EXPECT_EQ(shape.kernel, Kernel::bricks);
      EXPECT_EQ(launch.job_count, 16);
      EXPECT_EQ(launch.job_of(launch.first_block[7] - 1), 6);
      EXPECT_EQ(launch.job_of(launch.first_block[15]), 15);
    });
    EXPECT_THAT(launches, testing::AllOf(testing::Ge(1), testing::Le(3))) << size.width;
    const Size canvas = plan.images()[0].resized;
    EXPECT_LE(tables.scratch_bytes, 3 * canvas.width * canvas.height) << size.width;
  }
}

TEST(Schedule, CostsFollowTheDevice) {
  const Machine l4 = machine_of(test::kL4);
  EXPECT_NEAR(l4.byte_cost, 58 * 4 * 2.04e9 / 300e9, 0.01);             // Its data sheet gives 300 GB/s,
  EXPECT_NEAR(2 * 4096 / l4.mma_cost * 58 * 4 * 2.04e9, 242e12, 1e12);  // and 242 TOPS.
  const Machine a100 = machine_of(test::kA100);
  EXPECT_NEAR(a100.byte_cost, 108 * 4 * 1.41e9 / 1555e9, 0.01);
  EXPECT_NEAR(2 * 4096 / a100.mma_cost * 108 * 4 * 1.41e9, 624e12, 1e12);
  EXPECT_EQ((100 << 10) / (l4.shared_bytes + test::kBlockOverhead), 2);
  EXPECT_EQ((164 << 10) / (a100.shared_bytes + test::kBlockOverhead), 3);
}

TEST(Schedule, AnA4PageHasWorkForEverySmOfEachGpu) {
  const Plan plan = make_plan(Recipe::smolvlm(), std::array{Size{1240, 1754}});
  for (const DeviceFacts& gpu : kGpus) {
    const int bricks = make_tables(*plan.workload().work[0].program, 3, machine_of(gpu)).chains[0].blocks;
    EXPECT_GE(bricks, 2 * gpu.sms) << gpu.sms << " SMs";
  }
}

TEST(Schedule, CommonNormalisationsGetAFastFormula) {
  const Normalization half = make_normalization({0.5, 0.5, 0.5}, {0.5, 0.5, 0.5});
  const Normalization clip =
      make_normalization({0.48145466, 0.4578275, 0.40821073}, {0.26862954, 0.26130258, 0.27577711});
  const Normalization imagenet = make_normalization({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225});
  const auto formula = [](const Normalization& n, DType dtype) {
    return choose_encoding(make_values(n, dtype), 3).formula;
  };
  EXPECT_EQ(formula(half, DType::f32), Formula::three_ops);
  EXPECT_EQ(formula(clip, DType::f32), Formula::six_ops);
  EXPECT_EQ(formula(imagenet, DType::f32), Formula::six_ops);
  for (const Normalization& n : {half, clip, imagenet}) {
    EXPECT_EQ(formula(n, DType::f16), Formula::one_fma);
    EXPECT_EQ(formula(n, DType::bf16), Formula::one_fma);
    EXPECT_EQ(formula(as_torchvision(n, true), DType::f16), Formula::one_fma);
    EXPECT_EQ(formula(as_torchvision(n, true), DType::bf16), Formula::one_fma);
  }
  EXPECT_EQ(formula(as_torchvision(half, true), DType::f32), Formula::six_ops);
  EXPECT_EQ(formula(as_torchvision(half, false), DType::f32), Formula::three_ops);
  EXPECT_EQ(formula(as_torchvision(clip, true), DType::f32), Formula::six_ops);
  EXPECT_EQ(formula(as_torchvision(imagenet, true), DType::f32), Formula::six_ops);
}

}  // namespace
}  // namespace tilefeed::detail
