#include "cuda/runtime/engine_pool.hpp"

#include <algorithm>

namespace tilefeed::detail {

/// An engine's call waits for its previous one. That costs nothing on the same stream, or if the engine is idle.
EnginePool::Engines::iterator EnginePool::take(cudaStream_t stream) {
  std::unique_lock lock(mutex_);
  given_back_.wait(lock, [this] { return taken_.size() < kMostEngines; });
  auto engine = std::ranges::find(free_, stream, &CudaEngine::latest_stream);
  if (engine == free_.end()) {
    const DeviceGuard guard(gpu_.device);
    refuse_capture(stream, "this call");  // Asking about an engine would spoil the capture.
    engine = std::ranges::find_if(free_, &CudaEngine::is_idle);
  }
  if (engine == free_.end()) {
    if (free_.size() + taken_.size() < kMostEngines) free_.emplace_back(gpu_);
    engine = std::prev(free_.end());
  }
  taken_.splice(taken_.begin(), free_, engine);
  return engine;
}

void EnginePool::give_back(Engines::iterator engine) {
  const std::scoped_lock lock(mutex_);
  free_.splice(free_.begin(), taken_, engine);
  given_back_.notify_one();
}

void EnginePool::run(const Workload& workload, std::span<const StridedImage> images, Buffers buffers,
                     cudaStream_t stream, int threads) {
  const auto engine = take(stream);
  try {
    engine->run(workload, images, buffers, stream, threads);
  } catch (...) {
    give_back(engine);
    throw;
  }
  give_back(engine);
}

void EnginePool::clear() {
  Engines doomed;  // Destroyed after the lock is released, since that waits for the GPU.
  const std::scoped_lock lock(mutex_);
  doomed.swap(free_);
}

}  // namespace tilefeed::detail
