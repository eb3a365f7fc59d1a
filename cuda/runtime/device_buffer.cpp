#include "base/error.hpp"
#include "cuda/runtime/handles.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed {
namespace {

void copy_and_wait(void* to, const void* from, std::size_t bytes, std::size_t capacity, int device,
                   cudaStream_t stream) {
  if (bytes > capacity) detail::refuse("{} bytes were to be copied, but the device buffer has {}", bytes, capacity);
  if (bytes == 0) return;
  const detail::DeviceGuard guard(device);
  detail::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying between host and GPU");
  detail::check(cudaStreamSynchronize(stream), "waiting for the GPU");
}

}  // namespace

DeviceBuffer::DeviceBuffer(std::size_t bytes, int device) : memory_(nullptr, Deleter{device}), bytes_(bytes) {
  if (const auto reason = cuda_unavailable_reason(device)) throw CudaError(*reason);
  const detail::DeviceGuard guard(device);
  void* memory = nullptr;
  if (bytes > 0) detail::check_allocation(cudaMalloc(&memory, bytes), bytes, "device memory");
  memory_.reset(static_cast<std::byte*>(memory));
}

void DeviceBuffer::upload(std::span<const std::byte> host, CUstream_st* stream) {
  copy_and_wait(memory_.get(), host.data(), host.size(), span().size(), memory_.get_deleter().device, stream);
}

void DeviceBuffer::download(std::span<std::byte> host, CUstream_st* stream) const {
  copy_and_wait(host.data(), memory_.get(), host.size(), span().size(), memory_.get_deleter().device, stream);
}

void DeviceBuffer::Deleter::operator()(std::byte* memory) const noexcept { detail::Releaser<cudaFree>{device}(memory); }

}  // namespace tilefeed
