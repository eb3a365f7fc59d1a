#include "cuda/runtime/staging.hpp"

#include <algorithm>
#include <cstring>

#include "plan/program.hpp"

namespace tilefeed::detail {

StagingRing::Slot& StagingRing::slot_with_room() {
  const auto is_drained = [](const Slot& slot) {
    return slot.bytes && cudaEventQuery(slot.drained.get()) == cudaSuccess;
  };
  if (used_bytes_ == kSlotBytes) {
    // Pinning is slow, so the ring grows only while the device is behind.
    const std::size_t next = (current_ + 1) % slots_.size();
    current_ = !slots_[next].bytes && is_drained(slots_[0]) ? 0 : next;
    if (slots_[current_].bytes) check(cudaEventSynchronize(slots_[current_].drained.get()), "waiting for an upload");
    used_bytes_ = 0;
  }
  Slot& slot = slots_[current_];
  if (!slot.bytes) slot = {make_pinned(kSlotBytes), make_event()};
  return slot;
}

void StagingRing::upload(std::byte* to, const void* from, std::size_t row_bytes, std::size_t rows,
                         std::int64_t row_stride, cudaStream_t stream) {
  const std::size_t total = row_bytes * rows;
  if (row_stride == static_cast<std::int64_t>(row_bytes)) row_bytes = total;
  for (std::size_t done = 0; done < total;) {
    const Slot& slot = slot_with_room();
    std::byte* pinned = slot.bytes.get() + used_bytes_;
    const std::size_t part = std::min(total - done, kSlotBytes - used_bytes_);
    for (std::size_t packed = 0; packed < part;) {
      const std::size_t row = (done + packed) / row_bytes;
      const std::size_t column = (done + packed) % row_bytes;
      const std::size_t run = std::min(row_bytes - column, part - packed);
      std::memcpy(pinned + packed, static_cast<const std::byte*>(from) + row * row_stride + column, run);
      packed += run;
    }
    check(cudaMemcpyAsync(to + done, pinned, part, cudaMemcpyHostToDevice, stream), "uploading to the GPU");
    check(cudaEventRecord(slot.drained.get(), stream), "marking an upload");
    used_bytes_ += round_up<std::size_t>(part, 256);
    done += part;
  }
}

}  // namespace tilefeed::detail
