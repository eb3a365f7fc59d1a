// Finds an image's mean and standard deviation with NumPy's roundings, by walking the tree in which NumPy adds it up.
// That tree is made perfect by letting a run that is not split be its own left child, beside an empty right one.
#include "cuda/kernels/float_tables.hpp"
#include "cuda/kernels/kernels.hpp"
#include "cuda/kernels/primitives.cuh"
#include "program/pairwise_sum.hpp"
#include "program/standardization.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kBlockRuns = 1 << kBlockSumLevels;
static_assert(kBlockRuns == kFloatThreads);

struct Run {
  std::int64_t first;
  std::int64_t count;
};

/// The node that is `levels` below `run`, and the `index`-th from the left.
__device__ Run descend(Run run, int levels, unsigned index) {
  for (int level = levels - 1; level >= 0; --level) {
    const std::int64_t left = run.count > kPairwiseRun ? pairwise_half(run.count) : run.count;
    run = (index >> level & 1) == 0 ? Run{run.first, left} : Run{run.first + left, run.count - left};
  }
  return run;
}

/// Adds up `count` sums, which is a power of two, by neighbouring pairs. The result is in the first.
__device__ void join(float* sums, int count) {
  for (int apart = 1; apart < count; apart *= 2) {
    __syncthreads();
    for (int i = 2 * apart * threadIdx.x; i < count; i += 2 * apart * kFloatThreads) sums[i] += sums[i + apart];
  }
}

/// Eight threads share each run, as NumPy's eight lanes. `term(i)` is the image's i-th term.
template <class Term>
__device__ void sum_runs(const Run* runs, float* sums, const Term& term) {
  const int lane = threadIdx.x % kPairwiseLanes;
#pragma unroll 1
  for (int index = threadIdx.x / kPairwiseLanes; index < kBlockRuns; index += kFloatThreads / kPairwiseLanes) {
    const std::int64_t first = runs[index].first;
    const auto count = static_cast<int>(runs[index].count);
    const int whole = count / kPairwiseLanes * kPairwiseLanes;
    float sum = 0;
#pragma unroll 4
    for (int i = lane; i < whole; i += kPairwiseLanes) sum += term(first + i);
#pragma unroll
    for (int apart = 1; apart < kPairwiseLanes; apart *= 2) sum += __shfl_xor_sync(~0U, sum, apart);
#pragma unroll 1
    for (int i = whole; i < count; ++i) sum += term(first + i);
    if (lane == 0) sums[index] = sum;
  }
}

__device__ void sum_part(const Job& job, const SumStage& stage, Run part, float mean, Run* runs, float* sums) {
  runs[threadIdx.x] = descend(part, kBlockSumLevels, threadIdx.x);
  __syncthreads();
  const Source& source = job.source;
  const bool squares = stage.squares;
  const bool by_pixel = stage.order == SumOrder::by_pixel;
  const int width = stage.size.width;
  const std::int64_t pixels = std::int64_t{width} * stage.size.height;
  const auto term_at = [&](std::int64_t offset) {
    const auto value = static_cast<float>(load_global(source.begin + offset));
    return squares ? __fmul_rn(value - mean, value - mean) : value;
  };
  const bool is_in_order = source.row_stride == std::int64_t{width} * source.pixel_bytes && !source.blue_first &&
                           source.pixel_bytes == (by_pixel ? 3 : 1) && (by_pixel || source.plane_stride == pixels);
  if (is_in_order) return sum_runs(runs, sums, term_at);
  sum_runs(runs, sums, [&](std::int64_t i) {
    const std::int64_t plane = by_pixel ? i % 3 : i / pixels;
    const std::int64_t pixel = by_pixel ? i / 3 : i - plane * pixels;
    const std::int64_t y = pixel / width;
    return term_at((source.blue_first ? 2 - plane : plane) * source.plane_stride + y * source.row_stride +
                   (pixel - y * width) * source.pixel_bytes);
  });
}

__global__ void __launch_bounds__(kFloatThreads) sum_pairwise(const __grid_constant__ Launch launch) {
  __shared__ Run runs[kBlockRuns];
  __shared__ float sums[kBlockRuns];
  const int job_index = launch.job_of(blockIdx.x);
  const Job& job = launch.jobs[job_index];
  const SumStage stage = *reinterpret_cast<const SumStage*>(job.chain);
  auto* const statistics = reinterpret_cast<Normalization*>(job.scratch + stage.statistics);
  auto* const parts = reinterpret_cast<float*>(statistics + 1);
  const std::int64_t count = std::int64_t{3} * stage.size.width * stage.size.height;
  const float mean = stage.squares ? statistics->mean[0] : 0;
  if (!stage.joins) {
    const unsigned part = blockIdx.x - launch.first_block[job_index];
    sum_part(job, stage, descend({0, count}, stage.top_levels, part), mean, runs, sums);
    join(sums, kBlockRuns);
    if (threadIdx.x == 0) parts[part] = sums[0];
    return;
  }
  join(parts, 1 << stage.top_levels);
  if (threadIdx.x != 0) return;
  if (stage.squares) {
    *statistics = standardization(mean, parts[0], count);
  } else {
    statistics->mean[0] = average(parts[0], count);
  }
}

}  // namespace

const void* sum_kernel() { return reinterpret_cast<const void*>(sum_pairwise); }

}  // namespace tilefeed::detail
