#include "cuda/schedule/launches.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace tilefeed::detail {
namespace {

/// Enough pages for a launch to be long beside its start and its drain.
constexpr std::size_t kChunkBytes = std::size_t{64} << 20;

Source source_of(const ChainInput& input, const Page& page) {
  Samples samples = page.samples;
  if (input.scratch) {
    samples = {reinterpret_cast<const std::uint8_t*>(page.scratch) + input.scratch->offset,
               input.scratch->plane_stride(), input.scratch->row_stride(), 1, samples.planes};
  }
  const Rect& region = input.region;
  const bool blue_first = samples.plane_stride < 0;
  Source source{.begin = samples.first - (blue_first ? 2 : 0) + region.y * samples.row_stride +
                         std::int64_t{region.x} * samples.pixel_stride,
                .plane_stride = std::abs(samples.plane_stride),
                .row_stride = samples.row_stride,
                .pixel_bytes = static_cast<std::uint8_t>(samples.pixel_stride),
                .blue_first = blue_first,
                .padded = input.scratch && region.x % 16 == 0};
  source.end = source.begin + (region.height - 1) * source.row_stride + std::int64_t{region.width} * source.pixel_bytes;
  if (source.pixel_bytes == 1) source.end += (samples.planes - 1) * source.plane_stride;
  return source;
}

Job job_of(const Step& step, const Page& page, DType dtype) {
  const std::uintptr_t alignments = reinterpret_cast<std::uintptr_t>(page.output) / element_bytes(dtype) | step.vector;
  return {.chain = reinterpret_cast<const Chain*>(page.tables->bytes + step.chain_offset),
          .fragments = page.tables->fragments,
          .source = source_of(step.input, page),
          .output = page.output,
          .scratch = page.scratch,
          .tile_columns = step.tile_columns,
          .vector = static_cast<int>(alignments & -alignments)};
}

}  // namespace

void schedule_launches(std::span<const Page> pages, const Encoding& encoding,
                       const std::function<void(const Launch&, LaunchShape)>& launch) {
  Launch pending{.encoding = encoding};
  for (int wave = 0, last_wave = 0; wave <= last_wave; ++wave) {
    for (const bool tiled : {false, true}) {
      int shared_bytes = 0;
      const auto flush = [&] {
        if (pending.job_count > 0) launch(pending, {tiled, std::exchange(shared_bytes, 0)});
        pending.job_count = 0;
      };
      for (std::size_t i = 0; i < pages.size(); ++i) {
        // Every other wave runs backwards, to start with the scratch that is still in L2.
        const Page& page = pages[wave % 2 == 0 ? i : pages.size() - 1 - i];
        for (const Step& step : page.tables->steps) {
          last_wave = std::max(last_wave, step.input.wave);
          if (step.input.wave != wave || step.tiled != tiled) continue;
          if (pending.job_count == kMaxJobs) flush();
          const int index = pending.job_count++;
          pending.jobs[index] = job_of(step, page, encoding.dtype);
          pending.first_block[index + 1] = pending.first_block[index] + step.blocks;
          shared_bytes = std::max(shared_bytes, step.shared_bytes);
        }
      }
      flush();
    }
  }
}

bool ChunkBudget::has_room(std::size_t scratch_bytes) const {
  return pages_ == 0 || (pages_ < kMaxJobs && bytes_ + scratch_bytes <= kChunkBytes);
}

std::size_t ChunkBudget::add(std::size_t scratch_bytes) {
  ++pages_;
  return std::exchange(bytes_, bytes_ + scratch_bytes);
}

}  // namespace tilefeed::detail
