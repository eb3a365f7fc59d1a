// How a call of `run_cpu` is shared among threads. No choice made here changes a bit of the output.
#pragma once

#include <span>
#include <vector>

#include "cpu/pipeline.hpp"

namespace tilefeed::detail::cpu {

struct Task {
  std::size_t work = 0;  ///< Its index in the workload.
  Band band;
};

struct Schedule {
  std::vector<Task> tasks;
  int threads = 1;         ///< This counts the calling thread.
  bool streaming = false;  ///< Whether the output bypasses the cache.
};

/// Uses fewer than `threads` threads where the work would not repay starting them.
Schedule make_schedule(const Workload& workload, int threads);

/// The arguments must have been checked.
void run_schedule(const Schedule& schedule, const Workload& workload, std::span<const ImageView> images,
                  Buffers buffers);

/// `run_cpu`, for images with any strides.
void run_workload(const Workload& workload, std::span<const StridedImage> images, Buffers buffers, int threads);

}  // namespace tilefeed::detail::cpu
