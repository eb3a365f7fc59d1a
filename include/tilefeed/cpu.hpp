#pragma once

#include <cstddef>
#include <span>

#include "tilefeed/image.hpp"
#include "tilefeed/plan.hpp"

namespace tilefeed {

/// Runs `plan` on host images into host memory, on `threads` threads at most. 0 means the CPUs that the process may
/// use, by its affinity and its cgroup quota. The count changes no bit. Safe to call from several threads at once, and
/// after `fork`. On Linux, an `output` whose pages are still untouched is advised to use huge pages (`MADV_HUGEPAGE`).
/// @throws std::invalid_argument, with nothing written, if an image or `output` does not fit the plan.
void run_cpu(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output, int threads = 0);

/// The same, into one buffer for each of the plan's tensors.
void run_cpu_to_buffers(const Plan& plan, std::span<const ImageView> images, Outputs outputs, int threads = 0);

/// The golden output: the same bits as `run_cpu`, from slow scalar code that shares no loop with it.
void run_reference(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output);

}  // namespace tilefeed
