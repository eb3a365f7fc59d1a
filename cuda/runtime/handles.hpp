// Errors from the CUDA runtime, and one small owner for each of its resources.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string_view>

namespace tilefeed::detail {

/// @throws CudaError that names `action` and the cause, unless `status` is success.
void check(cudaError_t status, std::string_view action);

/// The same for an allocation.
void check_allocation(cudaError_t status, std::size_t bytes, std::string_view purpose);

/// Makes `device` current, and brings the caller's back on any exit.
class DeviceGuard {
 public:
  explicit DeviceGuard(int device);
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

 private:
  int previous_ = 0;
  int device_;
};

template <auto kRelease>
struct Releaser {
  void operator()(auto* handle) const noexcept { kRelease(handle); }
};

using Event = std::unique_ptr<CUevent_st, Releaser<cudaEventDestroy>>;
using MemoryPool = std::unique_ptr<CUmemPoolHandle_st, Releaser<cudaMemPoolDestroy>>;
using PinnedBuffer = std::unique_ptr<std::byte, Releaser<cudaFreeHost>>;

Event make_event();
PinnedBuffer make_pinned(std::size_t bytes);
/// It keeps what is freed, for reuse.
MemoryPool make_pool(int device);

/// The GPU that holds `pointer`, or one of these.
inline constexpr int kHostMemory = -1;
inline constexpr int kManagedMemory = -2;
int location_of(const void* pointer);

/// @throws std::invalid_argument, naming `name`, unless kernels on `device` can use `pointer`.
void check_on_device(const void* pointer, int device, std::string_view name);

}  // namespace tilefeed::detail
