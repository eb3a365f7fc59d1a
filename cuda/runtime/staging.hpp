// Uploads through a bounded ring of pinned memory.
#pragma once

#include <array>
#include <cstdint>

#include "cuda/runtime/handles.hpp"

namespace tilefeed::detail {

/// Use it on one stream, or on streams that are ordered one after another.
class StagingRing {
 public:
  /// Packs `rows` runs of `row_bytes` at `to`. The host bytes are free on return; it waits only if the ring is full.
  void upload(std::byte* to, const void* from, std::size_t row_bytes, std::size_t rows, std::int64_t row_stride,
              cudaStream_t stream);

 private:
  /// Small enough that a page's first part is on its way while the next is packed.
  static constexpr std::size_t kSlotBytes = std::size_t{2} << 20;

  struct Slot {
    PinnedBuffer bytes;
    Event drained;  ///< Refill `bytes` only once it has fired.
  };

  Slot& slot_with_room();

  std::array<Slot, 16> slots_;
  std::size_t current_ = 0;
  std::size_t used_bytes_ = 0;
};

}  // namespace tilefeed::detail
