#pragma once

#include <functional>
#include <span>
#include <string>

#include "tilefeed/plan.hpp"

namespace tilefeed::cli {

enum class Device { automatic, cpu, cuda, reference };

struct Backend {
  std::string name;
  /// From host images to host memory. The output is complete when it returns. Any thread may call it.
  std::function<void(const Plan&, std::span<const ImageView>, std::span<std::byte>)> run;
};

/// `automatic` takes the GPU if it can, and otherwise the CPU, with the reason on standard error.
/// @throws CudaError if `cuda` is asked for and cannot be used.
Backend open_backend(Device device, int cpu_threads = 0);

}  // namespace tilefeed::cli
