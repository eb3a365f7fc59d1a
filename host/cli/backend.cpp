#include "cli/backend.hpp"

#include <fmt/core.h>

#include <charconv>
#include <memory>
#include <mutex>

#include "base/error.hpp"
#include "tilefeed/cpu.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::cli {
namespace {

Backend cpu_backend(int threads) {
  return {"cpu", [threads](const Plan& plan, auto images, auto output) { run_cpu(plan, images, output, threads); }};
}

Backend cuda_backend(int device, int threads) {
  struct Gpu {
    Gpu(int number, int packing_threads) : preprocessor(number, packing_threads) {}
    DeviceBuffer output;  // First, so that it outlives the work that the preprocessor waits for.
    CudaPreprocessor preprocessor;
    std::mutex in_use;
  };
  return {device == 0 ? "cuda" : fmt::format("cuda:{}", device),
          [gpu = std::make_shared<Gpu>(device, threads), device](const Plan& plan, auto images, auto output) {
            const std::lock_guard lock(gpu->in_use);
            if (gpu->output.span().size() < plan.output_bytes())
              gpu->output = DeviceBuffer(plan.output_bytes(), device);
            gpu->preprocessor.run(plan, images, gpu->output.span(), nullptr);
            gpu->output.download(output.first(plan.output_bytes()));
          }};
}

}  // namespace

Device parse_device(std::string_view text) {
  using enum Device::Kind;
  if (text == "auto") return {automatic};
  if (text == "cpu") return {cpu};
  if (text == "cuda") return {cuda};
  if (text == "reference") return {reference};
  if (const std::string_view prefix = "cuda:"; text.starts_with(prefix)) {
    int gpu = -1;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data() + prefix.size(), end, gpu).ptr == end && gpu >= 0) return {cuda, gpu};
  }
  detail::refuse("{} is not auto, cpu, cuda, cuda:N or reference", text);
}

Backend open_backend(Device device, int cpu_threads) {
  if (device.kind == Device::Kind::reference) return {"reference", run_reference};
  if (device.kind == Device::Kind::cpu) return cpu_backend(cpu_threads);
  const std::optional<std::string> reason = cuda_unavailable_reason(device.gpu);
  if (!reason) return cuda_backend(device.gpu, cpu_threads);
  if (device.kind == Device::Kind::cuda) throw CudaError(fmt::format("cannot use --device cuda: {}", *reason));
  fmt::print(stderr, "tilefeed: using the CPU: {}\n", *reason);
  return cpu_backend(cpu_threads);
}

}  // namespace tilefeed::cli
