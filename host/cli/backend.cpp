#include "cli/backend.hpp"

#include <fmt/core.h>

#include <memory>

#include "tilefeed/cpu.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::cli {
namespace {

Backend cpu_backend() {
  return {"cpu", [](const Plan& plan, auto images, auto output) { run_cpu(plan, images, output); }};
}

Backend cuda_backend() {
  struct Gpu {
    DeviceBuffer output;  // First, so that it outlives the work that the preprocessor waits for.
    CudaPreprocessor preprocessor;
  };
  return {"cuda", [gpu = std::make_shared<Gpu>()](const Plan& plan, auto images, auto output) {
            if (gpu->output.span().size() < plan.output_bytes()) gpu->output = DeviceBuffer(plan.output_bytes());
            gpu->preprocessor.run(plan, images, gpu->output.span(), nullptr);
            gpu->output.download(output.first(plan.output_bytes()));
          }};
}

}  // namespace

Backend open_backend(Device device) {
  if (device == Device::reference) return {"reference", run_reference};
  if (device == Device::cpu) return cpu_backend();
  const std::optional<std::string> reason = cuda_unavailable_reason();
  if (!reason) return cuda_backend();
  if (device == Device::cuda) throw CudaError(fmt::format("cannot use --device cuda: {}", *reason));
  fmt::print(stderr, "tilefeed: using the CPU: {}\n", *reason);
  return cpu_backend();
}

}  // namespace tilefeed::cli
