#include "cli/backend.hpp"

#include <fmt/core.h>

#include <charconv>

#include "base/error.hpp"
#include "cuda/runtime/round_trip.hpp"
#include "tilefeed/cpu.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::cli {
namespace {

Backend cpu_backend(int threads) {
  return {"cpu", [threads](const Plan& plan, auto images, auto output) { run_cpu(plan, images, output, threads); }};
}

Backend cuda_backend(int device, int threads) {
  return {device == 0 ? "cuda" : fmt::format("cuda:{}", device), detail::make_round_trip(device, threads), device};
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
