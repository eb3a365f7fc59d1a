#include "cuda/runtime/handles.hpp"

#include <cstdint>

#include "plan/error.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::detail {

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // The exception reports it, so the caller's next check must not.
  throw CudaError(fmt::format("{}: {} ({})", action, cudaGetErrorName(status), cudaGetErrorString(status)));
}

void check_allocation(cudaError_t status, std::size_t bytes, std::string_view purpose) {
  if (status != cudaSuccess) check(status, fmt::format("allocating {} bytes of {}", bytes, purpose));
}

DeviceGuard::DeviceGuard(int device) : device_(device) {
  check(cudaGetDevice(&previous_), "finding the current GPU");
  check(cudaSetDevice(device), "selecting the GPU");  // Also gives a new thread its context.
}

DeviceGuard::~DeviceGuard() {
  if (previous_ != device_) cudaSetDevice(previous_);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  return Event(event);
}

PinnedBuffer make_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check_allocation(cudaMallocHost(&memory, bytes), bytes, "pinned memory");
  return PinnedBuffer(static_cast<std::byte*>(memory));
}

MemoryPool make_pool(int device) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t handle = nullptr;
  check(cudaMemPoolCreate(&handle, &properties), "creating a memory pool");
  MemoryPool pool(handle);
  std::uint64_t keep_bytes = UINT64_MAX;
  check(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &keep_bytes), "setting up a memory pool");
  return pool;
}

int location_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), "finding where a pointer points");
  if (attributes.type == cudaMemoryTypeManaged) return kManagedMemory;
  return attributes.type == cudaMemoryTypeDevice ? attributes.device : kHostMemory;
}

void check_on_device(const void* pointer, int device, std::string_view name) {
  const int location = location_of(pointer);
  if (location == kHostMemory) refuse("{} is in host memory, but must be in device memory", name);
  if (location != kManagedMemory && location != device) {
    refuse("{} is on GPU {}, but the work runs on GPU {}", name, location, device);
  }
}

}  // namespace tilefeed::detail
