#include "cuda/schedule/launches.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace tilefeed::detail {
namespace {

Source source_of(const ChainInput& input, const PlacedWork& piece) {
  PixelLayout pixels = piece.pixels;
  if (input.scratch) {
    pixels = {reinterpret_cast<const std::uint8_t*>(piece.scratch) + input.scratch->offset,
              input.scratch->plane_stride(), input.scratch->row_stride(), input.scratch->component_bytes,
              input.scratch->planes};
  }
  if (pixels.planes == 1) pixels.plane_stride = 0;  // A chain may read a gray image as three planes.
  const Rect& region = input.region;
  const bool blue_first = pixels.plane_stride < 0;
  Source source{.begin = pixels.first - (blue_first ? 2 : 0) + region.y * pixels.row_stride +
                         std::int64_t{region.x} * pixels.pixel_stride,
                .plane_stride = std::abs(pixels.plane_stride),
                .row_stride = pixels.row_stride,
                .pixel_bytes = static_cast<std::uint8_t>(pixels.pixel_stride),
                .blue_first = blue_first,
                .padded = input.scratch && region.x % 16 == 0};
  source.end = source.begin + (region.height - 1) * source.row_stride + std::int64_t{region.width} * source.pixel_bytes;
  if (source.pixel_bytes == 1) source.end += (pixels.planes - 1) * source.plane_stride;
  return source;
}

Job job_of(const ChainLaunch& chain, const PlacedWork& piece, DType dtype) {
  // The lowest set bit of this, `x & -x`, is the widest vector that both the address and the strides allow.
  const std::uintptr_t alignments =
      reinterpret_cast<std::uintptr_t>(piece.output) / element_bytes(dtype) | chain.vector;
  return {.chain = reinterpret_cast<const Chain*>(piece.tables->bytes + chain.chain_offset),
          .fragments = piece.tables->fragments,
          .source = source_of(chain.input, piece),
          .output = piece.output,
          .scratch = piece.scratch,
          .brick_columns = chain.brick_columns,
          .vector = static_cast<int>(alignments & -alignments)};
}

/// The launches for the work that has `encoding`.
void schedule_waves(std::span<const PlacedWork> work, const Encoding& encoding,
                    const std::function<void(const Launch&, LaunchShape)>& launch) {
  Launch pending{.encoding = encoding};
  for (int wave = 0, last_wave = 0; wave <= last_wave; ++wave) {
    for (const Kernel kernel :
         {Kernel::plain, Kernel::bricks, Kernel::plain_floats, Kernel::float_bricks, Kernel::sums}) {
      int shared_bytes = 0;
      const auto flush = [&] {
        if (pending.job_count > 0) launch(pending, {kernel, std::exchange(shared_bytes, 0)});
        pending.job_count = 0;
      };
      for (std::size_t i = 0; i < work.size(); ++i) {
        // Every other wave runs backwards, to start with the scratch that is still in L2.
        const PlacedWork& piece = work[wave % 2 == 0 ? i : work.size() - 1 - i];
        if (piece.encoding != &encoding) continue;
        for (const ChainLaunch& chain : piece.tables->chains) {
          last_wave = std::max(last_wave, chain.input.wave);
          if (chain.input.wave != wave || chain.kernel != kernel) continue;
          if (pending.job_count == kMaxJobs) flush();
          const int index = pending.job_count++;
          pending.jobs[index] = job_of(chain, piece, encoding.dtype);
          pending.first_block[index + 1] = pending.first_block[index] + chain.blocks;
          shared_bytes = std::max(shared_bytes, chain.shared_bytes);
        }
      }
      flush();
    }
  }
}

}  // namespace

void schedule_launches(std::span<const PlacedWork> work,
                       const std::function<void(const Launch&, LaunchShape)>& launch) {
  for (auto piece = work.begin(); piece != work.end(); ++piece) {
    const bool is_new = std::ranges::find(work.begin(), piece, piece->encoding, &PlacedWork::encoding) == piece;
    if (is_new) schedule_waves(work, *piece->encoding, launch);
  }
}

}  // namespace tilefeed::detail
