#include "cuda/runtime/buffer_cache.hpp"

#include <algorithm>
#include <utility>

#include "cuda/runtime/stream_memory.hpp"

namespace tilefeed::detail {

std::shared_ptr<BufferCache::Entry> BufferCache::take(std::size_t bytes) {
  std::optional<Entry> entry = take_idle(bytes);
  if (!entry) entry = {allocate(with_headroom(bytes))};
  if (std::exchange(entry->was_shared, false)) {
    const DeviceGuard guard(device_);
    check(cudaDeviceSynchronize(), "waiting for the use of an earlier result");
  }
  return {new Entry(std::move(*entry)), [cache = shared_from_this()](Entry* dropped) {
            cache->give_back(std::move(*std::unique_ptr<Entry>(dropped)));
          }};
}

std::optional<BufferCache::Entry> BufferCache::take_idle(std::size_t bytes) {
  const auto fits = [bytes](const Entry& entry) {
    return entry.buffer.span().size() >= bytes && entry.buffer.span().size() <= 2 * with_headroom(bytes);
  };
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(idle_, fits);
  if (found == idle_.end()) return std::nullopt;
  Entry entry = std::move(*found);
  idle_.erase(found);
  return entry;
}

DeviceBuffer BufferCache::allocate(std::size_t bytes) {
  try {
    return DeviceBuffer(bytes, device_);
  } catch (const CudaError&) {  // The idle buffers may hold the memory that is missing.
    clear();
    return DeviceBuffer(bytes, device_);
  }
}

void BufferCache::give_back(Entry entry) {
  std::list<Entry> evicted;  // Freed after the lock is released, since that waits for the GPU.
  const std::scoped_lock lock(mutex_);
  std::size_t bytes = idle_.emplace_front(std::move(entry)).buffer.span().size();
  auto kept_end = std::next(idle_.begin());
  while (kept_end != idle_.end() && (bytes += kept_end->buffer.span().size()) <= kBudgetBytes) ++kept_end;
  evicted.splice(evicted.end(), idle_, kept_end, idle_.end());
}

void BufferCache::clear() {
  std::list<Entry> evicted;
  const std::scoped_lock lock(mutex_);
  evicted.swap(idle_);
}

}  // namespace tilefeed::detail
