#include "io/batches/buffer_pool.hpp"

#include <algorithm>
#include <bit>
#include <list>
#include <mutex>
#include <new>

#include "base/system.hpp"
#include "cuda/runtime/round_trip.hpp"

namespace tilefeed::io {
namespace {

constexpr std::size_t kPageBytes = 4096;

struct Block {
  std::shared_ptr<std::byte> memory;
  std::size_t bytes = 0;
};

/// A list of one block, or of several. Moving a block between two of them allocates nothing, and so cannot fail.
using Blocks = std::list<Block>;

Block allocate(std::size_t least_bytes, std::optional<int> gpu) {
  // Up to a sixteenth more, so that a slightly larger page fits too.
  const std::size_t step = std::max(std::bit_floor(least_bytes) / 16, kPageBytes);
  const std::size_t bytes = (least_bytes / step + 1) * step;
  if (gpu) return {detail::make_page_locked(*gpu, bytes), bytes};
  const std::align_val_t alignment{bytes < detail::kHugePageBytes ? kPageBytes : detail::kHugePageBytes};
  auto* const memory = static_cast<std::byte*>(::operator new(bytes, alignment));
  detail::prepare_fresh_memory({memory, bytes});
  return {{memory, [alignment](std::byte* block) { ::operator delete(block, alignment); }}, bytes};
}

}  // namespace

class BufferPool::State {
 public:
  State(std::optional<int> gpu, std::size_t kept_bytes) : gpu_(gpu), kept_bytes_(kept_bytes) {}

  Blocks take(std::size_t bytes) {
    const auto fits = [bytes](const Block& block) {
      return bytes <= block.bytes && block.bytes <= 2 * bytes + kPageBytes;
    };
    std::unique_lock lock(mutex_);
    Blocks taken;
    if (const auto found = std::ranges::find_if(idle_, fits); found != idle_.end()) {
      idle_bytes_ -= found->bytes;
      taken.splice(taken.end(), idle_, found);
      return taken;
    }
    lock.unlock();
    taken.push_back(allocate(bytes, gpu_));
    return taken;
  }

  void give_back(Blocks& block) {
    Blocks freed;  // Once the lock is released.
    const std::lock_guard lock(mutex_);
    idle_bytes_ += block.front().bytes;
    idle_.splice(idle_.begin(), block);
    while (idle_bytes_ > kept_bytes_) {
      idle_bytes_ -= idle_.back().bytes;
      freed.splice(freed.end(), idle_, std::prev(idle_.end()));
    }
  }

 private:
  std::optional<int> gpu_;
  std::size_t kept_bytes_;
  std::mutex mutex_;
  Blocks idle_;  ///< The one that was used last comes first.
  std::size_t idle_bytes_ = 0;
};

BufferPool::BufferPool(std::optional<int> gpu, std::size_t kept_bytes)
    : state_(std::make_shared<State>(gpu, kept_bytes)) {}

std::shared_ptr<std::byte> BufferPool::take(std::size_t bytes) const {
  Blocks block = state_->take(bytes);
  std::byte* memory = block.front().memory.get();
  return {memory, [pool = std::weak_ptr(state_), block = std::move(block)](std::byte*) mutable {
            if (const std::shared_ptr<State> state = pool.lock()) state->give_back(block);
          }};
}

}  // namespace tilefeed::io
