#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tilefeed/plan.hpp"

namespace tilefeed::cli {

struct Device {
  enum class Kind { automatic, cpu, cuda, reference };
  Kind kind = Kind::automatic;
  int gpu = 0;
};

/// "auto", "cpu", "cuda", "cuda:N" or "reference".
/// @throws std::invalid_argument
Device parse_device(std::string_view text);

struct Backend {
  std::string name;
  /// From host images to host memory. The output is complete when it returns. Any thread may call it.
  std::function<void(const Plan&, std::span<const ImageView>, std::span<std::byte>)> run;
  std::optional<int> gpu{};  ///< It is fastest with memory that is page-locked for this.
};

/// `automatic` takes the GPU if it can, and otherwise the CPU, with the reason on standard error.
/// @throws CudaError if `cuda` is asked for and cannot be used.
Backend open_backend(Device device, int cpu_threads = 0);

}  // namespace tilefeed::cli
