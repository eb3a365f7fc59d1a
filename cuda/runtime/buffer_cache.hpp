// Keeps device buffers that are no longer wanted, so that the next result needs neither cudaMalloc nor cudaFree.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "tilefeed/cuda.hpp"

namespace tilefeed::detail {

/// Safe to share between threads. It must be owned by a `shared_ptr`.
class BufferCache : public std::enable_shared_from_this<BufferCache> {
 public:
  /// The most that idle buffers hold. The newest always stays, however large.
  static constexpr std::size_t kBudgetBytes = std::size_t{1} << 30;

  struct Entry {
    DeviceBuffer buffer;
    /// Set this when other code gets the address. That code may drop it with work still queued on streams that are not
    /// known here, so the cache waits for the whole device before it hands the buffer out again.
    bool was_shared = false;
  };

  explicit BufferCache(int device) : device_(device) {}

  /// A buffer of at least `bytes`. It comes back when the last owner drops it.
  std::shared_ptr<Entry> take(std::size_t bytes);
  /// Frees the idle buffers.
  void clear();

 private:
  std::optional<Entry> take_idle(std::size_t bytes);
  DeviceBuffer allocate(std::size_t bytes);
  void give_back(Entry entry);

  int device_;
  std::mutex mutex_;
  std::list<Entry> idle_;  ///< Newest first.
};

}  // namespace tilefeed::detail
