// Groups the chains of a few images into launches.
#pragma once

#include <functional>
#include <span>

#include "cuda/schedule/image_tables.hpp"
#include "program/arguments.hpp"

namespace tilefeed::detail {

/// An image's tables as they lie on the device.
struct DeviceTables {
  std::vector<ChainLaunch> chains;
  const std::byte* bytes = nullptr;
  const std::byte* fragments = nullptr;
  std::size_t scratch_bytes = 0;
};

/// A piece of work, with all that it reads and writes.
struct PlacedWork {
  const DeviceTables* tables = nullptr;
  const Encoding* encoding = nullptr;
  PixelLayout pixels;  ///< In device memory.
  std::byte* output = nullptr;
  std::byte* scratch = nullptr;
};

struct LaunchShape {
  Kernel kernel = Kernel::plain;
  int shared_bytes = 0;
};

/// Calls `launch` for each launch of a chunk, in order: one for each wave, kernel and encoding, unless its jobs are too
/// many.
void schedule_launches(std::span<const PlacedWork> work, const std::function<void(const Launch&, LaunchShape)>& launch);

}  // namespace tilefeed::detail
