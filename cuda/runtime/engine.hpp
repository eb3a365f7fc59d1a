#pragma once

#include <memory>
#include <vector>

#include "cuda/runtime/gpu.hpp"
#include "cuda/runtime/staging.hpp"
#include "plan/lru_cache.hpp"

namespace tilefeed::detail {

/// What a CudaPreprocessor owns. Each call is ordered after the one before, whatever their streams, so memory that is
/// freed or reused on the latest stream is out of use by then.
class CudaEngine {
 public:
  /// A hundred page sizes.
  static constexpr std::size_t kTableCacheBytes = std::size_t{128} << 20;

  explicit CudaEngine(const Gpu& gpu, std::size_t table_cache_bytes = kTableCacheBytes);
  ~CudaEngine();

  void run(const PlanData& plan, std::span<const ImageView> images, std::span<std::byte> output, cudaStream_t stream);

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }

 private:
  struct StreamOrderedFree {
    const cudaStream_t* stream;
    void operator()(std::byte* memory) const noexcept { cudaFreeAsync(memory, *stream); }
  };
  using Allocation = std::unique_ptr<std::byte, StreamOrderedFree>;
  struct CachedTables {
    DeviceTables tables;
    Allocation memory;
  };

  Allocation allocate(std::size_t bytes, std::string_view purpose);
  const Encoding& encoding_for(const PlanData& plan);
  std::shared_ptr<const CachedTables> tables_for(const ImageProgram& program, int planes);
  Samples upload(const ImageView& image, std::byte* to);
  /// Queues one chunk that starts at image `first`, and returns its end.
  std::size_t run_chunk(const PlanData& plan, std::span<const ImageView> images, std::byte* output, std::size_t first);

  Gpu gpu_;
  cudaStream_t stream_ = nullptr;  // Of the latest call.
  Event finished_;                 // The latest call.
  MemoryPool pool_;
  StagingRing staging_;
  Allocation scratch_{nullptr, {&stream_}};
  std::size_t scratch_bytes_ = 0;
  LruCache<Encoding> encodings_{std::size_t{16} << 10};
  LruCache<std::shared_ptr<const CachedTables>> tables_;
  std::string key_;  // Reused, so that a warm call allocates nothing.
};

}  // namespace tilefeed::detail
