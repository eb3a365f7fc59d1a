// Lets any number of threads run plans on one GPU. Calls on different streams get different engines, and so overlap.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "cuda/runtime/engine.hpp"

namespace tilefeed::detail {

class EnginePool {
 public:
  /// Each engine has its own scratch, tables and pinned memory. Beyond this many busy streams, calls take turns.
  static constexpr std::size_t kMostEngines = 8;

  explicit EnginePool(const Gpu& gpu) : gpu_(gpu) {}

  /// Has the contract of `CudaPreprocessor::run`.
  void run(const Workload& workload, std::span<const StridedImage> images, Buffers buffers, cudaStream_t stream,
           int threads);
  /// Destroys the engines that no thread is in, each after its work.
  void clear();

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }

 private:
  using Engines = std::list<CudaEngine>;

  Engines::iterator take(cudaStream_t stream);
  void give_back(Engines::iterator engine);

  Gpu gpu_;
  std::mutex mutex_;
  std::condition_variable given_back_;
  Engines free_;  ///< The one that was used last comes first.
  Engines taken_;
};

}  // namespace tilefeed::detail
