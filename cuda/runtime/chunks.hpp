// A chunk is a run of a workload's work that shares launches. The next chunk reuses its scratch.
#pragma once

#include <functional>

#include "cuda/runtime/gpu.hpp"
#include "cuda/runtime/uploader.hpp"

namespace tilefeed::detail {

/// What the kernels need for one piece of work, besides its pixels. Both stay valid until the chunk is queued.
struct WorkTables {
  const DeviceTables* tables = nullptr;
  const Encoding* encoding = nullptr;
  std::size_t scratch_bytes = 0;  ///< To set aside. It is at least what `tables` needs.
};

struct Chunk {
  std::size_t first = 0;  ///< Its first piece of work.
  std::vector<WorkTables> work;
  std::size_t scratch_bytes = 0;

  [[nodiscard]] std::size_t end() const { return first + work.size(); }
};

/// Takes as much work from `first` on as one chunk may hold, and all of a source's work or none. With no `images`,
/// none is taken to need repacking. `uploader` is null if no image is on the host.
Chunk cut_chunk(const Workload& workload, std::span<const StridedImage> images, std::size_t first,
                const std::function<WorkTables(std::size_t work)>& tables_for, const Uploader* uploader = nullptr);

/// Queues the chunk's uploads, repacking and kernels.
void queue_chunk(const Gpu& gpu, const Chunk& chunk, const Workload& workload, std::span<const StridedImage> images,
                 Buffers buffers, std::byte* scratch, cudaStream_t stream, Uploader* uploader = nullptr);

}  // namespace tilefeed::detail
