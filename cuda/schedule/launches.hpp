// Groups the steps of a few images into launches.
#pragma once

#include <functional>
#include <span>

#include "cuda/schedule/image_tables.hpp"
#include "plan/arguments.hpp"

namespace tilefeed::detail {

/// An image's tables as they lie on the device.
struct DeviceTables {
  std::vector<Step> steps;
  const std::byte* bytes = nullptr;
  const std::byte* fragments = nullptr;
  std::size_t scratch_bytes = 0;
};

struct Page {
  const DeviceTables* tables = nullptr;
  Samples samples;  ///< In device memory.
  std::byte* output = nullptr;
  std::byte* scratch = nullptr;
};

struct LaunchShape {
  bool tiled = false;
  int shared_bytes = 0;
};

/// Calls `launch` for each launch of a chunk, in order: one a wave and kernel, unless its jobs are too many.
void schedule_launches(std::span<const Page> pages, const Encoding& encoding,
                       const std::function<void(const Launch&, LaunchShape)>& launch);

/// Says where a batch's chunks end. A chunk's pages share launches, and the next chunk reuses their scratch.
class ChunkBudget {
 public:
  [[nodiscard]] bool has_room(std::size_t scratch_bytes) const;
  /// Returns the page's offset in the scratch.
  std::size_t add(std::size_t scratch_bytes);
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  int pages_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace tilefeed::detail
