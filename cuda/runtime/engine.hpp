#pragma once

#include <memory>
#include <optional>

#include "base/lru_cache.hpp"
#include "cuda/runtime/chunks.hpp"

namespace tilefeed::detail {

/// What a CudaPreprocessor owns. Each call is ordered after the one before, whatever their streams, so memory that is
/// freed or reused on the latest stream is out of use by then.
class CudaEngine {
 public:
  /// A hundred page sizes.
  static constexpr std::size_t kTableCacheBytes = std::size_t{128} << 20;

  explicit CudaEngine(const Gpu& gpu, std::size_t table_cache_bytes = kTableCacheBytes);
  ~CudaEngine();

  /// Has the contract of `CudaPreprocessor::run`.
  void run(const Workload& workload, std::span<const StridedImage> images, Buffers buffers, cudaStream_t stream,
           int threads = 0);

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  [[nodiscard]] cudaStream_t latest_stream() const { return allocator_.stream(); }
  /// Whether the GPU has finished every call.
  [[nodiscard]] bool is_idle() const;

 private:
  struct CachedTables {
    DeviceTables tables;
    StreamAllocator::Allocation memory;
  };

  struct CachedEncoding {
    Encoding encoding;
    StreamAllocator::Allocation table;
  };

  std::shared_ptr<const CachedEncoding> encoding_for(const Values& values, int channels);
  std::shared_ptr<const CachedTables> tables_for(const ImageProgram& program, int planes);
  /// Queues the chunk that starts at work `first`, and returns its end. `uploader` is null if no image needs it.
  std::size_t run_chunk(const Workload& workload, std::span<const StridedImage> images, Buffers buffers,
                        std::size_t first, Uploader* uploader);

  Gpu gpu_;
  Event finished_;  // Marks the end of the latest call.
  StreamAllocator allocator_;
  PinnedRing table_ring_;
  std::optional<Uploader> uploader_;  // Made for the first host image.
  GrowingBuffer scratch_;
  LruCache<std::shared_ptr<const CachedEncoding>> encodings_{std::size_t{64} << 10};
  LruCache<std::shared_ptr<const CachedTables>> tables_;
  std::string key_;  // Kept, so that its memory is reused.
};

}  // namespace tilefeed::detail
