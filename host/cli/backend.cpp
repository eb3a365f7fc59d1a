#include "cli/backend.hpp"

#include <fmt/core.h>

#include <memory>
#include <mutex>

#include "tilefeed/cpu.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::cli {
namespace {

Backend cpu_backend(int threads) {
  return {"cpu", [threads](const Plan& plan, auto images, auto output) { run_cpu(plan, images, output, threads); }};
}

Backend cuda_backend() {
  struct Gpu {
    DeviceBuffer output;  // First, so that it outlives the work that the preprocessor waits for.
    CudaPreprocessor preprocessor;
    std::mutex in_use;
  };
  return {"cuda", [gpu = std::make_shared<Gpu>()](const Plan& plan, auto images, auto output) {
            const std::lock_guard lock(gpu->in_use);
            if (gpu->output.span().size() < plan.output_bytes()) gpu->output = DeviceBuffer(plan.output_bytes());
            gpu->preprocessor.run(plan, images, gpu->output.span(), nullptr);
            gpu->output.download(output.first(plan.output_bytes()));
          }};
}

}  // namespace

Backend open_backend(Device device, int cpu_threads) {
  if (device == Device::reference) return {"reference", run_reference};
  if (device == Device::cpu) return cpu_backend(cpu_threads);
  const std::optional<std::string> reason = cuda_unavailable_reason();
  if (!reason) return cuda_backend();
  if (device == Device::cuda) throw CudaError(fmt::format("cannot use --device cuda: {}", *reason));
  fmt::print(stderr, "tilefeed: using the CPU: {}\n", *reason);
  return cpu_backend(cpu_threads);
}

}  // namespace tilefeed::cli
