#include "cuda/schedule/machine.hpp"

#include <algorithm>

#include "cuda/kernels/tables.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kIssuesPerClock = 4;  // An SM has four warp schedulers.
constexpr int kMmaProducts = 16 * 8 * 32;

/// Where a third of an SM's shared memory is less than this, two blocks share it: smaller bricks are mostly halo.
constexpr int kLeastBrickBytes = 44 << 10;

/// An SM's products of bytes in one clock. CUDA has no attribute for it, so it is from NVIDIA's dense int8 ratings.
int products_per_clock(int compute_capability) {
  if (compute_capability / 10 == 9 || compute_capability / 10 == 10) return 4096;
  return compute_capability == 80 ? 2048 : 1024;
}

}  // namespace

Machine machine_of(const DeviceFacts& device) {
  const auto share = [&](int blocks) {
    return (device.shared_bytes_per_sm / blocks - device.shared_bytes_of_a_block) / 128 * 128;
  };
  const double issues = 1.0 * device.sms * kIssuesPerClock * device.clock_khz;
  const double bytes = 2.0 * device.memory_clock_khz * device.memory_bus_bits / 8;  // Two transfers a clock.
  return {.shared_bytes = share(kBricksPerSm) >= kLeastBrickBytes ? share(kBricksPerSm) : share(2),
          .sms = device.sms,
          // The range covers every GPU, and keeps the costs sane where a clock or the bus is given as 0.
          .byte_cost = std::clamp(issues / std::max(bytes, 1.0), 0.1, 2.0),
          .mma_cost = 1.0 * kMmaProducts / products_per_clock(device.compute_capability) * kIssuesPerClock};
}

}  // namespace tilefeed::detail
