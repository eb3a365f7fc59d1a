// The runtime's cudaSetDevice cannot select "no context", so this file uses the driver's calls. It gets them from the
// runtime, which lets the library load on a machine that has no driver.
#include "cuda/runtime/context.hpp"

#include <cuda.h>
#include <fmt/core.h>

#include <atomic>
#include <vector>

#include "cuda/runtime/handles.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::detail {
namespace {

/// The driver and the runtime give their errors the same numbers.
void check_driver(CUresult status, std::string_view action) { check(static_cast<cudaError_t>(status), action); }

template <class Function>
void look_up(Function*& function, const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  constexpr unsigned kCuda12 = 12000;
  check(cudaGetDriverEntryPointByVersion(name, &address, kCuda12, cudaEnableDefault, nullptr), "asking the driver");
#else
  check(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, nullptr), "asking the driver");
#endif
  if (address == nullptr) throw CudaError(fmt::format("the NVIDIA driver has no {}", name));
  function = reinterpret_cast<Function*>(address);
}

class Driver {
 public:
  static Driver& get() {
    static Driver& driver = *new Driver;  // Never destroyed, since other static objects free memory at exit.
    return driver;
  }

  /// Creates it on first use. As with the runtime's own reference, the context then lives until the process ends.
  CUcontext primary_context(int device) {
    if (device < 0 || device >= device_count()) {
      throw CudaError(fmt::format("there is no GPU {}; this machine has {}", device, device_count()));
    }
    CUcontext context = primary_contexts_[device];
    if (context == nullptr) {
      check_driver(retain_primary_(&context, handle_of(device)), fmt::format("opening GPU {}", device));
      primary_contexts_[device] = context;
    }
    return context;
  }

  [[nodiscard]] bool is_active(int device) const {
    unsigned flags = 0;
    int active = 0;
    check_driver(get_primary_state_(handle_of(device), &flags, &active), "reading the GPU's state");
    return active != 0;
  }

  [[nodiscard]] int device_count() const { return static_cast<int>(primary_contexts_.size()); }

  decltype(cuCtxGetCurrent)* get_current = nullptr;
  decltype(cuCtxSetCurrent)* set_current = nullptr;

 private:
  Driver() {
    int count = 0;
    check(cudaGetDeviceCount(&count), "looking for a GPU");  // This also starts the driver.
    primary_contexts_ = std::vector<std::atomic<CUcontext>>(count);
    look_up(get_current, "cuCtxGetCurrent");
    look_up(set_current, "cuCtxSetCurrent");
    look_up(get_device_, "cuDeviceGet");
    look_up(retain_primary_, "cuDevicePrimaryCtxRetain");
    look_up(get_primary_state_, "cuDevicePrimaryCtxGetState");
  }

  [[nodiscard]] CUdevice handle_of(int device) const {
    CUdevice handle = 0;
    check_driver(get_device_(&handle, device), "finding the GPU");
    return handle;
  }

  decltype(cuDeviceGet)* get_device_ = nullptr;
  decltype(cuDevicePrimaryCtxRetain)* retain_primary_ = nullptr;
  decltype(cuDevicePrimaryCtxGetState)* get_primary_state_ = nullptr;
  std::vector<std::atomic<CUcontext>> primary_contexts_;
};

}  // namespace

DeviceGuard::DeviceGuard(int device) {
  Driver& driver = Driver::get();
  own_ = driver.primary_context(device);
  check_driver(driver.get_current(&previous_), "finding the current GPU");
  if (previous_ != own_) check_driver(driver.set_current(own_), "selecting the GPU");
}

DeviceGuard::~DeviceGuard() {
  if (previous_ != own_) Driver::get().set_current(previous_);
}

std::optional<int> any_active_device() {
  const Driver& driver = Driver::get();
  for (int device = 0; device < driver.device_count(); ++device) {
    if (driver.is_active(device)) return device;
  }
  return std::nullopt;
}

}  // namespace tilefeed::detail
