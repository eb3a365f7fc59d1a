#include "cuda/runtime/handles.hpp"

#include "base/error.hpp"

namespace tilefeed::detail {

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // The exception reports it, so the caller's next check must not.
  throw CudaError(fmt::format("{}: {} ({})", action, cudaGetErrorName(status), cudaGetErrorString(status)));
}

void check_allocation(cudaError_t status, std::size_t bytes, std::string_view purpose) {
  if (status != cudaSuccess) check(status, fmt::format("allocating {} bytes of {}", bytes, purpose));
}

Event make_event(int device) {
  const DeviceGuard guard(device);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  return {event, {device}};
}

Stream make_stream(int device, unsigned flags) {
  const DeviceGuard guard(device);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, flags), "creating a stream");
  return {stream, {device}};
}

PinnedBuffer make_pinned(int device, std::size_t bytes) {
  const DeviceGuard guard(device);
  void* memory = nullptr;
  check_allocation(cudaMallocHost(&memory, bytes), bytes, "pinned memory");
  return {static_cast<std::byte*>(memory), {device}};
}

int device_attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device), "reading the GPU's properties");
  return value;
}

bool has_fired(const Event& event) {
  const cudaError_t status = cudaEventQuery(event.get());
  if (status == cudaErrorNotReady) return false;
  check(status, "asking whether the GPU is done");
  return true;
}

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "checking the stream");
  return status != cudaStreamCaptureStatusNone;
}

void refuse_capture(cudaStream_t stream, const char* call) {
  if (is_capturing(stream)) {
    refuse("{} cannot be captured in a CUDA graph; prepare the plan first, and capture the prepared plan", call);
  }
}

Location location_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), "finding where a pointer points");
  return {attributes.type, attributes.device};
}

void check_on_device(const void* pointer, int device, std::string_view name) {
  const Location location = location_of(pointer);
  if (location.is_host()) refuse("{} is in host memory, but must be in device memory", name);
  if (location.type == cudaMemoryTypeDevice && location.device != device) {
    refuse("{} is on GPU {}, but the work runs on GPU {}", name, location.device, device);
  }
}

}  // namespace tilefeed::detail
