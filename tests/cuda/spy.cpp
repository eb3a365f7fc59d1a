#include "spy.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <string_view>
#include <utility>

namespace tilefeed::test::spy {
namespace {

std::mutex mutex;
Log log;
std::array<char, kDeviceCount> contexts;  // A pretended context is the address of one of these.
decltype(cuCtxSetCurrent)* real_set_current = nullptr;
decltype(cuDevicePrimaryCtxRetain)* real_retain = nullptr;
decltype(cuDevicePrimaryCtxGetState)* real_get_state = nullptr;

CUcontext context_of(int device) { return reinterpret_cast<CUcontext>(&contexts.at(device)); }

void note(const char* call) {
  const std::scoped_lock lock(mutex);
  ++log.calls[call];
  if (current_context() == nullptr) log.calls_outside_contexts.emplace_back(call);
  for (int device = 0; device < kDeviceCount; ++device) {
    if (current_context() == context_of(device) && std::ranges::count(log.contexts_used, device) == 0) {
      log.contexts_used.push_back(device);
    }
  }
}

void note_upload(const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  if (kind != cudaMemcpyHostToDevice) return;
  const std::scoped_lock lock(mutex);
  log.uploaded_bytes += bytes;
  log.upload_sources.push_back(from);
}

CUresult get_current(CUcontext* context) {
  *context = current_context();
  return CUDA_SUCCESS;
}

CUresult set_current(CUcontext context) {
  current_context() = context;
  CUcontext real = nullptr;
  real_retain(&real, 0);
  return real_set_current(real);
}

CUresult get_device(CUdevice* handle, int device) {
  *handle = device;
  return CUDA_SUCCESS;
}

CUresult retain(CUcontext* context, CUdevice device) {
  *context = context_of(device);
  return device == kTakenGpu ? CUDA_ERROR_DEVICE_UNAVAILABLE : CUDA_SUCCESS;
}

CUresult get_state(CUdevice /*device*/, unsigned* flags, int* active) { return real_get_state(0, flags, active); }

void* stand_in(std::string_view name, void* real) {
  const auto keep = [real]<class Function>(Function*& kept, Function* replacement) {
    kept = reinterpret_cast<Function*>(real);
    return reinterpret_cast<void*>(replacement);
  };
  if (name == "cuCtxSetCurrent") return keep(real_set_current, set_current);
  if (name == "cuDevicePrimaryCtxRetain") return keep(real_retain, retain);
  if (name == "cuDevicePrimaryCtxGetState") return keep(real_get_state, get_state);
  if (name == "cuCtxGetCurrent") return reinterpret_cast<void*>(get_current);
  return name == "cuDeviceGet" ? reinterpret_cast<void*>(get_device) : real;
}

}  // namespace

int Log::allocations_and_frees() const {
  int sum = 0;
  for (const auto& [call, times] : calls) {
    if (call.starts_with("cudaMalloc") || call.starts_with("cudaFree")) sum += times;
  }
  return sum;
}

Log take_log() {
  const std::scoped_lock lock(mutex);
  return std::exchange(log, {});
}

CUctx_st*& current_context() {
  thread_local CUctx_st* context = nullptr;
  return context;
}

#define TILEFEED_WRAP(name, ...)           \
  extern "C" decltype(name) __real_##name; \
  extern "C" cudaError_t __wrap_##name(__VA_ARGS__)

#define TILEFEED_WATCH(name, Argument)     \
  TILEFEED_WRAP(name, Argument argument) { \
    note(#name);                           \
    return __real_##name(argument);        \
  }

TILEFEED_WATCH(cudaEventDestroy, cudaEvent_t)
TILEFEED_WATCH(cudaEventSynchronize, cudaEvent_t)
TILEFEED_WATCH(cudaFree, void*)
TILEFEED_WATCH(cudaFreeHost, void*)
TILEFEED_WATCH(cudaMemPoolDestroy, cudaMemPool_t)
TILEFEED_WATCH(cudaSetDevice, int)
TILEFEED_WATCH(cudaStreamDestroy, cudaStream_t)
TILEFEED_WATCH(cudaStreamSynchronize, cudaStream_t)

TILEFEED_WRAP(cudaFreeAsync, void* memory, cudaStream_t stream) {
  note("cudaFreeAsync");
  return __real_cudaFreeAsync(memory, stream);
}

TILEFEED_WRAP(cudaMalloc, void** memory, std::size_t bytes) {
  note("cudaMalloc");
  return __real_cudaMalloc(memory, bytes);
}

TILEFEED_WRAP(cudaMallocHost, void** memory, std::size_t bytes) {
  note("cudaMallocHost");
  const std::scoped_lock lock(mutex);
  log.pinned_bytes += bytes;
  return __real_cudaMallocHost(memory, bytes);
}

TILEFEED_WRAP(cudaMallocFromPoolAsync, void** memory, std::size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  note("cudaMallocFromPoolAsync");
  return __real_cudaMallocFromPoolAsync(memory, bytes, pool, stream);
}

TILEFEED_WRAP(cudaMemcpyAsync, void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
              cudaStream_t stream) {
  note_upload(from, bytes, kind);
  return __real_cudaMemcpyAsync(to, from, bytes, kind, stream);
}

TILEFEED_WRAP(cudaMemcpy2DAsync, void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
              std::size_t row_bytes, std::size_t rows, cudaMemcpyKind kind, cudaStream_t stream) {
  note_upload(from, row_bytes * rows, kind);
  return __real_cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, row_bytes, rows, kind, stream);
}

TILEFEED_WRAP(cudaMemPoolCreate, cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  note("cudaMemPoolCreate");
  if (properties->location.id == kGpuWithoutPools) return cudaErrorNotSupported;
  cudaMemPoolProps real = *properties;
  real.location.id = 0;
  return __real_cudaMemPoolCreate(pool, &real);
}

TILEFEED_WRAP(cudaPointerGetAttributes, cudaPointerAttributes* attributes, const void* pointer) {
  note("cudaPointerGetAttributes");
  const cudaError_t status = __real_cudaPointerGetAttributes(attributes, pointer);
  for (int device = 0; device < kDeviceCount; ++device) {
    if (current_context() == context_of(device)) attributes->device = device;
  }
  return status;
}

TILEFEED_WRAP(cudaGetDeviceCount, int* count) {
  const cudaError_t status = __real_cudaGetDeviceCount(count);
  if (status == cudaSuccess) *count = kDeviceCount;
  return status;
}

TILEFEED_WRAP(cudaDeviceGetAttribute, int* value, cudaDeviceAttr attribute, int device) {
  const cudaError_t status = __real_cudaDeviceGetAttribute(value, attribute, 0);
  if (device == kOldGpu && attribute == cudaDevAttrComputeCapabilityMajor) *value = 7;
  if (device == kOldGpu && attribute == cudaDevAttrComputeCapabilityMinor) *value = 0;
  if (device == kGpuWithoutPools && attribute == cudaDevAttrMemoryPoolsSupported) *value = 0;
  return status;
}

TILEFEED_WRAP(cudaGetDriverEntryPointByVersion, const char* name, void** function, unsigned version,
              unsigned long long flags, cudaDriverEntryPointQueryResult* found) {
  const cudaError_t status = __real_cudaGetDriverEntryPointByVersion(name, function, version, flags, found);
  *function = stand_in(name, *function);
  return status;
}

}  // namespace tilefeed::test::spy
