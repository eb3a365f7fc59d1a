#include "cuda/runtime/pinned_ring.hpp"

#include <algorithm>

#include "program/program.hpp"

namespace tilefeed::detail {

std::span<std::byte> PinnedRing::take(std::size_t bytes, std::size_t unit) {
  if (!memory_) {
    for (Slot& slot : slots_) slot.drained = make_event(device_);
    memory_ = make_pinned(device_, slots_.size() * kSlotBytes);
  }
  if (used_bytes_ == kSlotBytes) {
    const std::size_t next = (current_ + 1) % slots_.size();
    if (slots_[next].unsent_parts > 0) return {};
    if (!has_fired(slots_[next].drained)) {
      if (unsent_parts_ > 0) return {};
      check(cudaEventSynchronize(slots_[next].drained.get()), "waiting for an upload");
    }
    current_ = next;
    used_bytes_ = 0;
  }
  const std::span part(memory_.get() + current_ * kSlotBytes + used_bytes_,
                       std::min(bytes, (kSlotBytes - used_bytes_) / unit * unit));
  used_bytes_ += round_up<std::size_t>(part.size(), 256);
  ++slots_[current_].unsent_parts;
  ++unsent_parts_;
  return part;
}

void PinnedRing::send(std::span<const std::byte> part, std::byte* to, cudaStream_t stream) {
  Slot& slot = slots_[(part.data() - memory_.get()) / kSlotBytes];
  --slot.unsent_parts;
  --unsent_parts_;
  check(cudaMemcpyAsync(to, part.data(), part.size(), cudaMemcpyHostToDevice, stream), "uploading to the GPU");
  check(cudaEventRecord(slot.drained.get(), stream), "marking an upload");
}

void PinnedRing::cancel() {
  for (Slot& slot : slots_) slot.unsent_parts = 0;
  unsent_parts_ = 0;
}

void PinnedRing::upload(std::span<const std::byte> bytes, std::byte* to, cudaStream_t stream) {
  for (std::size_t done = 0; done < bytes.size();) {
    const std::span<std::byte> part = take(bytes.size() - done, 1);
    std::ranges::copy(bytes.subspan(done, part.size()), part.begin());
    send(part, to + done, stream);
    done += part.size();
  }
}

}  // namespace tilefeed::detail
