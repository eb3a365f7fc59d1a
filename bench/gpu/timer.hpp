#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "bench/gpu/device.hpp"

namespace tilefeed::bench {

double median(std::vector<double> timings);

/// The host's time in `work`.
double host_microseconds(const std::function<void()>& work);

/// How many sets of buffers of `set_bytes` to take turns with, so that twice the L2 cache passes between two uses of
/// one.
std::size_t sets_to_defeat_l2(const Device& device, std::size_t set_bytes);

/// The median time, between device events, of the work that `queue(turn)` puts on the stream. `turn` counts up.
///
/// The cache is not flushed between calls: a flush by writing would charge its own write-back to the work, and one by
/// reading would let the work leave a cache full of writes unpaid. Instead calls run back to back on buffers that
/// take turns. After `lead_in_turns` untimed ones, each finds nothing of its own in L2, and pays for as many dirty
/// lines as it leaves.
///
/// A call counts only if all of it was queued before the device reached it, so the host's time is never included.
double device_microseconds(const Device& device, std::size_t lead_in_turns,
                           const std::function<void(std::size_t turn)>& queue);

/// The floor: the time, taken in that same way, of a device copy that reads half of `moved_bytes` and writes the other
/// half. It copies repeats of `noise`, which is in device memory.
double copy_microseconds(const Device& device, std::size_t moved_bytes, std::span<const std::byte> noise);

}  // namespace tilefeed::bench
