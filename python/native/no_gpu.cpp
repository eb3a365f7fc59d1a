// In a build without CUDA the constructor of Gpu throws, so nothing reaches these.
#include "gpu.hpp"

namespace tilefeed::python {

void Gpu::run(const Plan& plan, std::span<const StridedImage> /*images*/, std::span<std::byte> output,
              CUstream_st* stream) {
  preprocessor_.run(plan, {}, output, stream);
}

void Gpu::wait(CUstream_st* /*stream*/) const { throw CudaError(cuda_unavailable_reason(device_).value()); }

}  // namespace tilefeed::python
