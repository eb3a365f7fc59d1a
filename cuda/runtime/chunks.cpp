#include "cuda/runtime/chunks.hpp"

namespace tilefeed::detail {
namespace {

/// Room for enough pages that a launch is long beside its start and its drain.
constexpr std::size_t kMostScratchBytes = std::size_t{64} << 20;

}  // namespace

Chunk cut_chunk(const Workload& workload, std::span<const StridedImage> images, std::size_t first,
                const std::function<WorkTables(std::size_t work)>& tables_for, const Uploader* uploader) {
  Chunk chunk{.first = first};
  std::size_t upload_bytes = 0;
  while (chunk.end() < workload.work.size() && chunk.work.size() < kMaxJobs) {
    const int source = workload.work[chunk.end()].source;
    const std::size_t kept = chunk.work.size();
    std::size_t scratch_bytes = chunk.scratch_bytes + (images.empty() ? 0 : Gpu::repack_bytes(images[source]));
    do {
      scratch_bytes += chunk.work.emplace_back(tables_for(chunk.end())).scratch_bytes;
    } while (chunk.end() < workload.work.size() && workload.work[chunk.end()].source == source);
    if (uploader != nullptr) upload_bytes += uploader->upload_of(source).device_bytes;
    if (kept > 0 && (scratch_bytes > kMostScratchBytes || upload_bytes > Uploader::kChunkBytes)) {
      chunk.work.resize(kept);
      break;
    }
    chunk.scratch_bytes = scratch_bytes;
  }
  return chunk;
}

void queue_chunk(const Gpu& gpu, const Chunk& chunk, const Workload& workload, std::span<const StridedImage> images,
                 Buffers buffers, std::byte* scratch, cudaStream_t stream, Uploader* uploader) {
  if (uploader != nullptr) {
    uploader->upload_chunk(workload.work[chunk.first].source, workload.work[chunk.end() - 1].source + 1, stream);
  }
  std::vector<PlacedWork> placed;
  placed.reserve(chunk.work.size());
  PixelLayout pixels;
  for (std::size_t i = chunk.first; i < chunk.end(); ++i) {
    const Work& work = workload.work[i];
    const StridedImage& image = images[work.source];
    if (image.memory != Memory::device) {
      pixels = uploader->pixels_of(work.source);
    } else if (workload.is_first_of_its_source(i)) {
      pixels = Gpu::readable(image, scratch, stream);
      scratch += Gpu::repack_bytes(image);
    }
    const WorkTables& tables = chunk.work[i - chunk.first];
    placed.push_back({tables.tables, tables.encoding, pixels, destination_of(work, buffers), scratch});
    scratch += tables.scratch_bytes;
  }
  gpu.launch(placed, stream);
  if (uploader != nullptr) uploader->release_chunk(stream);
}

}  // namespace tilefeed::detail
