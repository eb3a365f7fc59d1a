// Which CUDA context a thread is in. All of the library's work on a GPU runs in that GPU's primary context.
#pragma once

#include <optional>

struct CUctx_st;

namespace tilefeed::detail {

/// Makes the primary context of `device` current. On any exit it restores the caller's context, even if that was none.
///
/// Every runtime call needs one of these, a free too. On a thread without a context, the runtime would otherwise
/// create one on GPU 0, which takes hundreds of megabytes there.
class DeviceGuard {
 public:
  /// @throws CudaError if the context cannot be created, as when another process has the GPU to itself.
  explicit DeviceGuard(int device);
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

 private:
  CUctx_st* previous_ = nullptr;
  CUctx_st* own_ = nullptr;
};

/// A GPU that already has a context, in which questions about any pointer can be asked without creating another.
std::optional<int> any_active_device();

}  // namespace tilefeed::detail
