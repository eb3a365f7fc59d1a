// Needs no CUDA header, so that any build can include it.
#pragma once

#include <memory>
#include <span>

#include "tilefeed/plan.hpp"

struct CUstream_st;

namespace tilefeed::detail {

/// Two output buffers, so that a producer fills one while a consumer reads the other. Each goes round `fill`, `lend`
/// and `take_back`. Calls may come from different threads, at the same time if they are for different slots and only
/// one is `fill`.
class OutputSlots {
 public:
  static constexpr int kCount = 2;

  virtual ~OutputSlots() = default;

  /// Runs `plan` on host images, which are free on return.
  virtual std::span<const std::byte> fill(int slot, const Plan& plan, std::span<const ImageView> images) = 0;
  /// What the consumer queues from now on sees the slot filled.
  virtual void lend(int slot) = 0;
  /// The slot is not written again before what the consumer has queued so far is done.
  virtual void take_back(int slot) = 0;
};

/// Slots in device memory, filled on a stream of their own. Their destructor waits for the device.
/// @throws CudaError
std::unique_ptr<OutputSlots> make_device_slots(int device, CUstream_st* consumer);

}  // namespace tilefeed::detail
