#pragma once

#include <cstddef>
#include <span>

#include "tilefeed/image.hpp"
#include "tilefeed/plan.hpp"

namespace tilefeed {

/// Runs `plan` on host images into host memory, on `threads` threads (0: the CPUs that the process may use).
/// Safe to call from several threads at once.
/// @throws std::invalid_argument, with nothing written, if an image or `output` does not fit the plan.
void run_cpu(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output, int threads = 0);

/// The golden output: the same bits as `run_cpu`, from slow scalar code that shares no loop with it.
void run_reference(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output);

}  // namespace tilefeed
