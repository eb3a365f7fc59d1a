// Device memory that is allocated and freed in the order of a stream, so that neither makes the host wait.
#pragma once

#include <memory>
#include <string_view>

#include "cuda/runtime/handles.hpp"

namespace tilefeed::detail {

/// It must outlive its allocations, and every call on it or on them needs a DeviceGuard.
///
/// A GPU without memory pools, such as a vGPU, gets plain allocations. Freeing one waits for the stream.
class StreamAllocator {
 public:
  struct Free {
    const StreamAllocator* allocator = nullptr;
    void operator()(std::byte* memory) const noexcept;
  };
  using Allocation = std::unique_ptr<std::byte, Free>;

  explicit StreamAllocator(int device);
  StreamAllocator(const StreamAllocator&) = delete;
  StreamAllocator& operator=(const StreamAllocator&) = delete;

  /// Later allocations and frees go on `stream`. It must come after all work that uses what will be freed.
  void use_stream(cudaStream_t stream) { stream_ = stream; }
  [[nodiscard]] cudaStream_t stream() const { return stream_; }

  [[nodiscard]] Allocation allocate(std::size_t bytes, std::string_view purpose) const;

 private:
  MemoryPool pool_;
  cudaStream_t stream_ = nullptr;
};

/// Rounds a size up by an eighth at most, so that memory for one batch serves the next, slightly larger one.
std::size_t with_headroom(std::size_t bytes);

/// Memory that is as large as its largest use so far. Growing loses its content.
class GrowingBuffer {
 public:
  std::byte* reserve(std::size_t bytes, const StreamAllocator& allocator, std::string_view purpose);

 private:
  StreamAllocator::Allocation memory_{nullptr, StreamAllocator::Free{}};
  std::size_t bytes_ = 0;
};

}  // namespace tilefeed::detail
