#pragma once

#include <mutex>
#include <span>

#include "strided.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::python {

/// A CudaPreprocessor that takes strided images, and that threads may share.
class Gpu {
 public:
  explicit Gpu(int device) : device_(device), preprocessor_(device) {}

  /// Has the contract of `CudaPreprocessor::run`.
  void run(const Plan& plan, std::span<const StridedImage> images, std::span<std::byte> output, CUstream_st* stream);
  void wait(CUstream_st* stream) const;

 private:
  int device_;
  std::mutex mutex_;
  CudaPreprocessor preprocessor_;
};

/// Queues the repacking of a device image into `repacked_bytes()` of device memory.
void launch_repack(const StridedImage& image, std::uint8_t* to, CUstream_st* stream);

}  // namespace tilefeed::python
