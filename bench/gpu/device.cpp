#include "bench/gpu/device.hpp"

#include <algorithm>
#include <string_view>

namespace tilefeed::bench {

void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) throw CudaError(std::string(doing) + ": " + cudaGetErrorName(status));
}

Device::Device(bool wants_timing) {
  check(cudaGetDeviceProperties(&properties_, 0), "reading the GPU's properties");
  timed_ = wants_timing && std::string_view(properties_.name).find("ptxsim") == std::string_view::npos;
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  stream_.reset(stream);
}

void Device::copy(std::span<std::byte> to, std::span<const std::byte> from) const {
  check(cudaMemcpyAsync(to.data(), from.data(), std::min(to.size(), from.size()), cudaMemcpyDefault, stream()),
        "queueing a copy");
}

void Device::poison(std::span<std::byte> bytes) const {
  check(cudaMemsetAsync(bytes.data(), 0xff, bytes.size(), stream()), "queueing a fill");
}

DeviceBuffer Device::upload(std::span<const std::byte> host) const {
  DeviceBuffer buffer(host.size());
  buffer.upload(host, stream());
  return buffer;
}

void Device::wait() const { check(cudaStreamSynchronize(stream()), "waiting for the GPU"); }

}  // namespace tilefeed::bench
