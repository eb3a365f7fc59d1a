// A block loads one brick with its halo, takes it through a chain's passes between two buffers in shared memory, and
// emits the levels that have sinks. No component leaves the chip between passes.
#include "cuda/kernels/emit.cuh"
#include "cuda/kernels/fragments.hpp"
#include "cuda/kernels/kernels.hpp"
#include "cuda/kernels/load.cuh"
#include "cuda/kernels/pass.cuh"

namespace tilefeed::detail {
namespace {

/// What a block has to do. A few warps work it out side by side, since a warp's instruction costs the same whether it
/// serves one warp's share or thirty-two.
struct BrickWork {
  int4 half;  ///< The rounding term, four times. `run_pass` says why it is kept in memory.
  LoadWork load;
  std::array<std::array<PassWork, kBrickWarps>, kMaxPasses> passes;
  std::array<EmitWork, kMaxSinks> sinks;
  std::array<int, kMaxSinks> sink_levels;  ///< The level of each sink, in rising order, or -1.
  int pass_count;
  const Chain* fill;  ///< The chain, if it only fills.
};

enum Planner { kLoadPlanner, kSinkPlanner, kFirstPassPlanner };  // The index of the warp that plans each part.
constexpr int kPlanners = kFirstPassPlanner + ceil_div(kMaxPasses * kBrickWarps, 32);
static_assert(kPlanners <= kBrickWarps);

template <DType kDType>
__device__ void plan_brick(const Launch& launch, int warp, int memory, BrickWork& work) {
  const int lane = threadIdx.x % 32;
  const int job_index = launch.job_of(blockIdx.x);
  const Job& job = launch.jobs[job_index];
  const int index = blockIdx.x - launch.first_block[job_index];
  const int row = small_quotient(index, job.brick_columns);
  __builtin_assume(__isGlobal(job.chain));
  const Chain& chain = *job.chain;
  const Span& x = table_at<Span>(job.chain, sizeof(Chain))[index - row * job.brick_columns];
  const Span& y = table_at<Span>(job.chain, sizeof(Chain))[job.brick_columns + row];
  const auto buffer = [&](int level) {
    Buffer placed = chain.levels[level];
    placed.base += memory;
    return placed;
  };

  if (warp == kLoadPlanner) {
    const LoadWork load = plan_load(job.source, chain.planes, x.levels[0], y.levels[0], buffer(0));
    const int pass_count = chain.pass_count;
    const bool fills = chain.content != Content::canvas;
    if (!fills) prefetch_brick(load, job.source.pixel_bytes, lane);
    if (lane > 0) return;
    work.half = {kHalf, kHalf, kHalf, kHalf};
    work.load = load;
    work.pass_count = pass_count;
    work.fill = fills ? &chain : nullptr;
  } else if (warp == kSinkPlanner) {
    if (lane >= kMaxSinks) return;
    const int level = lane < chain.sink_count ? chain.sinks[lane].level : -1;
    if (level >= 0) {
      work.sinks[lane] = plan_emit<kDType>(chain.sinks[lane], job, launch.encoding, chain.planes, x.owned[lane],
                                           y.owned[lane], x.levels[level].first, y.levels[level].first, buffer(level));
    }
    work.sink_levels[lane] = level;
  } else {
    const unsigned share = threadIdx.x - 32 * kFirstPassPlanner;
    const int level = share / kBrickWarps;
    if (level >= kMaxPasses || level >= chain.pass_count) return;
    const PassTable& pass = chain.passes[level];
    const int group = (pass.axis == Axis::x ? x : y).first_group[level];
    work.passes[level][share % kBrickWarps] =
        plan_pass(pass, job.fragments, group, chain.planes, {x.levels[level + 1].count, y.levels[level + 1].count},
                  chain.levels[level], chain.levels[level + 1], memory, share % kBrickWarps);
  }
}

// GPUs with 100 KB of shared memory hold only two bricks on an SM, so their threads may have more registers.
#if __CUDA_ARCH__ == 860 || __CUDA_ARCH__ == 890 || __CUDA_ARCH__ >= 1200
constexpr int kResidentBricks = 2;
#else
constexpr int kResidentBricks = kBricksPerSm;
#endif

template <DType kDType>
__global__ void __launch_bounds__(kBrickThreads, kResidentBricks)
    resample_bricks(const __grid_constant__ Launch launch) {
#if __CUDA_ARCH__ >= 800
  extern __shared__ uint4 buffers[];
  __shared__ __align__(16) std::byte work_bytes[sizeof(BrickWork)];
  auto& work = reinterpret_cast<BrickWork&>(work_bytes);
  const int warp = warp_index();
  if (warp < kPlanners) plan_brick<kDType>(launch, warp, static_cast<int>(__cvta_generic_to_shared(buffers)), work);
  follow_earlier_launch();
  __syncthreads();
  if (work.fill != nullptr) return fill_brick<kDType>(work.sinks[0], *work.fill, launch.encoding);
  load_brick(work.load);

  for (int level = 0;; ++level) {
    // Every thread must pass one barrier before this level is read.
    if (level == work.pass_count) {
      __syncthreads();
    } else {
      run_pass(work.passes[level][warp_index()], work.half);  // run_pass includes the barrier.
    }
#pragma unroll 1
    for (int sink = 0; sink < kMaxSinks && work.sink_levels[sink] <= level; ++sink) {
      if (work.sink_levels[sink] == level) emit_brick<kDType>(work.sinks[sink], launch.encoding);
    }
    if (level == work.pass_count) return;
  }
#endif
}

/// Fills Job::fragments. The grid has one row of blocks for each pass, and then one for each sink.
__global__ void make_fragments(const Chain* chain, std::byte* fragments) {
  const int first = blockIdx.x * blockDim.x + threadIdx.x;
  const int stride = gridDim.x * blockDim.x;
  if (blockIdx.y >= chain->pass_count) {
    const Sink& sink = chain->sinks[blockIdx.y - chain->pass_count];
    auto* offsets = reinterpret_cast<int*>(fragments + sink.offsets);
    for (int i = first; i < sink.entries(); i += stride) offsets[i] = offset_entry(sink, i);
    return;
  }
  const PassTable& pass = chain->passes[blockIdx.y];
  auto* words = reinterpret_cast<std::uint32_t*>(fragments + pass.fragments);
  const int count = pass.group_count * fragment_bytes(pass.slices) / 4;
  for (int i = first; i < count; i += stride) words[i] = fragment_word(chain, blockIdx.y, i);
}

}  // namespace

const void* brick_kernel(DType dtype) {
  constexpr std::array kKernels{resample_bricks<DType::f32>, resample_bricks<DType::f16>, resample_bricks<DType::bf16>,
                                resample_bricks<DType::u8>};
  return reinterpret_cast<const void*>(kKernels.at(static_cast<std::size_t>(dtype)));
}

const void* fragment_kernel() { return reinterpret_cast<const void*>(make_fragments); }

}  // namespace tilefeed::detail
