// Errors from the CUDA runtime, and one small owner for each of its resources.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "cuda/runtime/context.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::detail {

/// @throws CudaError that names `action` and the cause, unless `status` is success.
void check(cudaError_t status, std::string_view action);

/// The same for an allocation.
void check_allocation(cudaError_t status, std::size_t bytes, std::string_view purpose);

/// Runs `release` in the context of `device`, for a destructor.
void release_on(int device, const auto& release) noexcept {
  try {
    const DeviceGuard guard(device);
    release();
  } catch (const CudaError&) {  // The process is exiting or was forked, and the driver frees everything itself.
  }
}

template <auto kRelease>
struct Releaser {
  int device = 0;
  void operator()(auto* handle) const noexcept {
    release_on(device, [handle] { kRelease(handle); });
  }
};

using Event = std::unique_ptr<CUevent_st, Releaser<cudaEventDestroy>>;
using Stream = std::unique_ptr<CUstream_st, Releaser<cudaStreamDestroy>>;
using MemoryPool = std::unique_ptr<CUmemPoolHandle_st, Releaser<cudaMemPoolDestroy>>;
using PinnedBuffer = std::unique_ptr<std::byte, Releaser<cudaFreeHost>>;

Event make_event(int device);
/// Unless `flags` is cudaStreamDefault, the stream does not take turns with the default stream.
Stream make_stream(int device, unsigned flags = cudaStreamNonBlocking);
PinnedBuffer make_pinned(int device, std::size_t bytes);

// The rest need a DeviceGuard.

int device_attribute(cudaDeviceAttr which, int device);

/// Whether the work before the event's latest record is done. It is if the event has never been recorded.
bool has_fired(const Event& event);

bool is_capturing(cudaStream_t stream);

/// @throws std::invalid_argument, naming `call`, if `stream` is being captured into a graph.
void refuse_capture(cudaStream_t stream, const char* call);

/// Where a pointer points.
struct Location {
  cudaMemoryType type = cudaMemoryTypeUnregistered;
  int device = 0;  ///< That holds the memory, if it is device or managed memory.

  [[nodiscard]] bool is_host() const { return type == cudaMemoryTypeUnregistered || type == cudaMemoryTypeHost; }
};

Location location_of(const void* pointer);

/// @throws std::invalid_argument, naming `name`, unless kernels on `device` can use `pointer`.
void check_on_device(const void* pointer, int device, std::string_view name);

}  // namespace tilefeed::detail
