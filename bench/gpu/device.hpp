#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "tilefeed/cuda.hpp"

namespace tilefeed::bench {

/// @throws CudaError that says what was being done.
void check(cudaError_t status, const char* doing);

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const noexcept { Destroy(handle); }
};
using Stream = std::unique_ptr<CUstream_st, Destroyer<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Destroyer<cudaEventDestroy>>;
using Graph = std::unique_ptr<CUgraph_st, Destroyer<cudaGraphDestroy>>;
using PinnedBytes = std::unique_ptr<void, Destroyer<cudaFreeHost>>;

/// GPU 0, and the one stream that everything runs on.
class Device {
 public:
  /// A simulated device is never timed.
  explicit Device(bool wants_timing);

  [[nodiscard]] const cudaDeviceProp& properties() const { return properties_; }
  [[nodiscard]] std::size_t l2_bytes() const { return properties_.l2CacheSize; }
  /// Whether rows are timed. If not, each row runs once and is checked.
  [[nodiscard]] bool timed() const { return timed_; }
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  [[nodiscard]] CudaPreprocessor& preprocessor() { return preprocessor_; }

  /// Queues a copy of as many bytes as both spans have.
  void copy(std::span<std::byte> to, std::span<const std::byte> from) const;
  /// Queues a fill with bytes that are NaN in every float type.
  void poison(std::span<std::byte> bytes) const;
  [[nodiscard]] DeviceBuffer upload(std::span<const std::byte> host) const;
  void wait() const;

 private:
  cudaDeviceProp properties_{};
  bool timed_ = false;
  Stream stream_;
  CudaPreprocessor preprocessor_;
};

}  // namespace tilefeed::bench
