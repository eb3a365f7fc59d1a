// Every back end behind one signature, from host images to host memory.
#pragma once

#include "tilefeed/tilefeed.hpp"

namespace tilefeed::test {

struct Backend {
  const char* name;
  bool needs_gpu;
  void (*run)(const Plan&, std::span<const ImageView>, std::span<std::byte>);
};

inline void run_on_cpu(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output) {
  run_cpu(plan, images, output);
}

inline void run_on_gpu(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output) {
  CudaPreprocessor gpu;
  DeviceBuffer on_device(output.size());
  on_device.upload(output);
  gpu.run(plan, images, on_device.span(), nullptr);
  on_device.download(output);
}

inline constexpr std::array kHostBackends{Backend{"reference", false, run_reference},
                                          Backend{"cpu", false, run_on_cpu}};
inline constexpr Backend kGpuBackend{"cuda", true, run_on_gpu};

}  // namespace tilefeed::test
