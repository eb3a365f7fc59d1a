#include "cuda/runtime/stream_memory.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "program/program.hpp"

namespace tilefeed::detail {

StreamAllocator::StreamAllocator(int device) {
  const DeviceGuard guard(device);
  if (device_attribute(cudaDevAttrMemoryPoolsSupported, device) == 0) return;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "creating a memory pool");
  pool_ = {pool, {device}};
  std::uint64_t keep_bytes = UINT64_MAX;  // The pool keeps all that is freed, for reuse.
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_bytes), "setting up a memory pool");
}

StreamAllocator::Allocation StreamAllocator::allocate(std::size_t bytes, std::string_view purpose) const {
  void* memory = nullptr;
  check_allocation(pool_ ? cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream_) : cudaMalloc(&memory, bytes),
                   bytes, purpose);
  return {static_cast<std::byte*>(memory), {this}};
}

void StreamAllocator::Free::operator()(std::byte* memory) const noexcept {
  if (allocator->pool_) {
    cudaFreeAsync(memory, allocator->stream_);
  } else {
    cudaStreamSynchronize(allocator->stream_);
    cudaFree(memory);
  }
}

std::size_t with_headroom(std::size_t bytes) {
  return round_up(bytes, std::max<std::size_t>(std::bit_floor(bytes) / 8, 256));
}

std::byte* GrowingBuffer::reserve(std::size_t bytes, const StreamAllocator& allocator, std::string_view purpose) {
  if (bytes > bytes_) {
    memory_.reset();
    bytes_ = 0;
    memory_ = allocator.allocate(with_headroom(bytes), purpose);
    bytes_ = with_headroom(bytes);
  }
  return memory_.get();
}

}  // namespace tilefeed::detail
