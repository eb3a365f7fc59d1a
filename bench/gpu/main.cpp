#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "bench/gpu/table.hpp"

namespace {

constexpr int kNoGpu = 77;  // What test harnesses take for "skipped".

void print_help() {
  std::puts(
      "Times tilefeed on GPU 0 beside a device copy of the same bytes, after checking each output against the CPU.\n"
      "Rows are named MODEL/PAGES/DTYPE/LAYOUT/batch:N/, class/NAME/..., clip/... and call/...\n"
      "Exits with 1 if a row fails, and with 77 if there is no GPU.\n\n"
      "  --untimed  run and check each row once, as for a profiler or a sanitizer\n");
  benchmark::PrintDefaultHelp();
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace tilefeed::bench;
  benchmark::Initialize(&argc, argv, print_help);
  const auto timed_argc = static_cast<int>(std::remove(argv, argv + argc, std::string_view("--untimed")) - argv);
  if (benchmark::ReportUnrecognizedArguments(timed_argc, argv)) return 2;
  if (const auto reason = tilefeed::cuda_unavailable_reason()) {
    std::fprintf(stderr, "There is no GPU to measure: %s.\n", reason->c_str());
    return kNoGpu;
  }

  Device device(/*wants_timing=*/timed_argc == argc);
  add_workload_rows(device);
  add_clip_rows(device);
  add_call_rows(device);
  const bool passed = run_rows(device);
  benchmark::ClearRegisteredBenchmarks();  // They own device memory, which must go before the CUDA runtime does.
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
