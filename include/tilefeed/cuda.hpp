#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include "tilefeed/image.hpp"
#include "tilefeed/plan.hpp"

struct CUstream_st;  // What cudaStream_t points to, so this header needs no CUDA.

namespace tilefeed {

namespace detail {
class CudaEngine;
class PreparedPlan;
}  // namespace detail

/// A CUDA call failed, or there is no usable GPU.
class CudaError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Why `device` cannot be used, or nothing if it can: a build without CUDA, no driver, no such GPU, a GPU that is too
/// old or that this build has no code for, or one that another process holds. Finding out creates its context.
///
/// Everything here runs in the GPU's primary context, and leaves the calling thread in the context it had, if any.
std::optional<std::string> cuda_unavailable_reason(int device = 0);

/// Owns device memory, for callers that have no allocator of their own. Move-only.
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  /// @throws CudaError
  explicit DeviceBuffer(std::size_t bytes, int device = 0);

  /// The device address range. The host may not dereference it.
  [[nodiscard]] std::span<std::byte> span() const { return {memory_.get(), memory_ ? bytes_ : 0}; }
  /// Each copies `host.size()` bytes at the start of the buffer, after the work on `stream`, and waits for the copy.
  void upload(std::span<const std::byte> host, CUstream_st* stream = nullptr);
  void download(std::span<std::byte> host, CUstream_st* stream = nullptr) const;

 private:
  struct Deleter {
    int device;
    void operator()(std::byte* memory) const noexcept;
  };
  std::unique_ptr<std::byte, Deleter> memory_;
  std::size_t bytes_ = 0;
};

/// A plan whose tables are on the device. Immutable and cheap to copy: any number of threads, streams and CUDA graphs
/// may run it at once, each with a workspace of its own. Keep it alive as long as a graph that captured it.
class CudaPlan {
 public:
  /// The workspace that `run` needs if no image has alpha to blend.
  [[nodiscard]] std::size_t workspace_bytes() const;
  /// The workspace that `run` needs for images of these formats. An image that is blended onto white needs room for the
  /// result.
  [[nodiscard]] std::size_t workspace_bytes_for(std::span<const ImageView> images) const;

  /// Launches kernels on `stream` and does nothing else, so it may be captured. The images must be in device memory.
  /// Keep them, `output` and `workspace` alive until the stream has passed this call.
  /// @throws std::invalid_argument, with nothing queued, if an argument does not fit the plan.
  void run(std::span<const ImageView> images, std::span<std::byte> output, std::span<std::byte> workspace,
           CUstream_st* stream) const;
  /// The same, into one buffer for each of the plan's tensors.
  void run_to_buffers(std::span<const ImageView> images, Outputs outputs, std::span<std::byte> workspace,
                      CUstream_st* stream) const;

 private:
  friend class CudaPreprocessor;
  explicit CudaPlan(std::shared_ptr<const detail::PreparedPlan> prepared) : prepared_(std::move(prepared)) {}
  std::shared_ptr<const detail::PreparedPlan> prepared_;
};

/// Runs plans on one GPU, and owns the cached weights, scratch and pinned staging for that. Move-only.
/// Use each instance from one thread at a time. Calls on different streams are safe, and run one after another.
class CudaPreprocessor {
 public:
  /// At most `threads` threads pack pageable pixels for the upload. 0 means up to 8 of the process's CPUs.
  /// @throws CudaError if the device cannot be used.
  explicit CudaPreprocessor(int device = 0, int threads = 0);
  CudaPreprocessor(CudaPreprocessor&&) noexcept;
  CudaPreprocessor& operator=(CudaPreprocessor&&) noexcept;
  /// Waits for the work that it queued.
  ~CudaPreprocessor();

  /// Queues `plan` on `stream`, writing to `output` in device memory.
  ///
  /// Keep `output`, and the images in `Memory::device` or `Memory::pinned`, alive until the stream has passed this
  /// call. Those in `Memory::host` have been read when it returns: in place if they are page-locked, and otherwise
  /// through a bounded ring of pinned memory.
  /// With device images of sizes seen before, the call neither waits nor allocates device memory.
  /// @throws std::invalid_argument, with nothing queued, if an argument does not fit the plan or `stream` is capturing.
  void run(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output, CUstream_st* stream);
  /// The same, into one buffer for each of the plan's tensors.
  void run_to_buffers(const Plan& plan, std::span<const ImageView> images, Outputs outputs, CUstream_st* stream);

  /// Uploads the tables for `plan` on `stream` and waits for that. The result does not depend on this preprocessor.
  [[nodiscard]] CudaPlan prepare(const Plan& plan, CUstream_st* stream);

 private:
  std::unique_ptr<detail::CudaEngine> engine_;
  int threads_ = 0;
};

}  // namespace tilefeed
