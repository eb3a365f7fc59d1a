// A block loads one tile with its halo, takes it through a chain's passes between two buffers in shared memory, and
// emits the levels that have sinks. No sample leaves the chip between passes.
#include "cuda/kernels/emit.cuh"
#include "cuda/kernels/fragments.hpp"
#include "cuda/kernels/kernels.hpp"
#include "cuda/kernels/load.cuh"
#include "cuda/kernels/pass.cuh"

namespace tilefeed::detail {
namespace {

struct Tile {
  Chain chain;
  Span x;
  Span y;
};

/// Fetches the three parts together, a word a thread, so that the block waits for memory once.
[[maybe_unused]] __device__ const Tile& fetch_tile(const Job& job, int index) {
  constexpr int kChainWords = sizeof(Chain) / 4;
  constexpr int kSpanWords = sizeof(Span) / 4;
  __shared__ __align__(16) int words[sizeof(Tile) / 4];
  const int row = small_quotient(index, job.tile_columns);
#pragma unroll 1
  for (int word = threadIdx.x; word < kChainWords + 2 * kSpanWords; word += kTileThreads) {
    int skipped_spans = 0;
    if (word >= kChainWords) skipped_spans = index - row * job.tile_columns;
    if (word >= kChainWords + kSpanWords) skipped_spans = job.tile_columns + row - 1;
    words[word] = __ldg(reinterpret_cast<const int*>(job.chain) + word + skipped_spans * kSpanWords);
  }
  __syncthreads();
  return *reinterpret_cast<const Tile*>(words);
}

template <DType kDType>
__global__ void __launch_bounds__(kTileThreads, kTilesPerSm) resample_tiles(const __grid_constant__ Launch launch) {
#if __CUDA_ARCH__ >= 800
  const int job_index = launch.job_of(blockIdx.x);
  const Job& job = launch.jobs[job_index];
  const Tile& tile = fetch_tile(job, blockIdx.x - launch.first_block[job_index]);
  const Chain& chain = tile.chain;
  extern __shared__ uint4 buffers[];
  const auto memory = static_cast<int>(__cvta_generic_to_shared(buffers));
#pragma unroll 1
  for (int i = 0; i < chain.sink_count; ++i) {
    tabulate_rows(chain.sinks[i], tile.y.owned[i], memory + chain.sinks[i].row_offsets);
  }
  follow_earlier_launch();
  const auto buffer = [&](int level) {
    Buffer placed = chain.levels[level];
    placed.base += memory;
    return placed;
  };
  load_tile(job.source, chain.planes, tile.x.levels[0], tile.y.levels[0], buffer(0));

  int next_sink = 0;
  for (int level = 0; level <= chain.pass_count; ++level) {
    if (level < chain.pass_count) {
      const PassTable& pass = chain.passes[level];
      const int group = (pass.axis == Axis::x ? tile.x : tile.y).first_group[level];
      run_pass(pass.axis, {job.fragments + (pass.fragments + group * fragment_bytes(pass.steps)), memory, pass.steps,
                           pass.split_bits, chain.planes, tile.x.levels[level + 1].count,
                           tile.y.levels[level + 1].count, chain.levels[level], chain.levels[level + 1]});
    } else {
      __syncthreads();
    }
    for (; next_sink < chain.sink_count && chain.sinks[next_sink].level == level; ++next_sink) {
      const Sink& sink = chain.sinks[next_sink];
      const Range x = tile.x.owned[next_sink];
      const Range y = tile.y.owned[next_sink];
      emit_tile<kDType>(
          {sink, launch.encoding, sink.scratch ? job.scratch : job.output, chain.planes,
           sink.scratch ? chain.planes : launch.encoding.channels, x, y.count, x.first - tile.x.levels[level].first,
           y.first - tile.y.levels[level].first, memory + sink.row_offsets, buffer(level)},
          job.vector);
    }
  }
#endif
}

__global__ void make_fragments(const Chain* chain, std::byte* fragments) {
  const PassTable& pass = chain->passes[blockIdx.y];
  auto* words = reinterpret_cast<std::uint32_t*>(fragments + pass.fragments);
  const int count = pass.group_count * fragment_bytes(pass.steps) / 4;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    words[i] = fragment_word(chain, blockIdx.y, i);
  }
}

}  // namespace

const void* tile_kernel(DType dtype) {
#ifdef TF_QUICK
  return reinterpret_cast<const void*>(dtype == DType::f32 ? resample_tiles<DType::f32> : resample_tiles<DType::bf16>);
#else
  constexpr std::array kKernels{resample_tiles<DType::f32>, resample_tiles<DType::f16>, resample_tiles<DType::bf16>,
                                resample_tiles<DType::u8>};
  return reinterpret_cast<const void*>(kKernels.at(static_cast<std::size_t>(dtype)));
#endif
}

const void* fragment_kernel() { return reinterpret_cast<const void*>(make_fragments); }

}  // namespace tilefeed::detail
