// A bounded ring of pinned memory, through which pageable bytes go to the GPU.
#pragma once

#include <span>
#include <vector>

#include "cuda/runtime/handles.hpp"

namespace tilefeed::detail {

/// The host takes a part, fills it, and sends it. Parts are sent in the order in which they were taken, on one stream
/// or on streams that are ordered one after another. Every call needs a DeviceGuard.
class PinnedRing {
 public:
  /// A copy of this size runs near the bus's full rate, and a page's first one starts while the rest is being packed.
  static constexpr std::size_t kSlotBytes = std::size_t{2} << 20;

  /// It pins its memory when the first part is taken.
  PinnedRing(int device, std::size_t slots) : device_(device), slots_(slots) {}

  /// Up to `bytes`, in whole multiples of `unit`. If the ring is full, it waits for the GPU only when no part is left
  /// unsent. Otherwise it returns an empty part, so that the caller sends those first.
  std::span<std::byte> take(std::size_t bytes, std::size_t unit);
  void send(std::span<const std::byte> part, std::byte* to, cudaStream_t stream);
  /// Gives up the parts that were taken and not sent.
  void cancel();

  /// Takes, fills and sends as many parts as `bytes` needs.
  void upload(std::span<const std::byte> bytes, std::byte* to, cudaStream_t stream);

 private:
  struct Slot {
    Event drained;  ///< The slot may be refilled once this has fired and no part of it is unsent.
    int unsent_parts = 0;
  };

  int device_;
  PinnedBuffer memory_;
  std::vector<Slot> slots_;
  std::size_t current_ = 0;
  std::size_t used_bytes_ = 0;  ///< Of the current slot.
  int unsent_parts_ = 0;
};

}  // namespace tilefeed::detail
