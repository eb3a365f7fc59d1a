#include "bench/gpu/table.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <cstdio>

namespace tilefeed::bench {
namespace {

int failed_rows = 0;

void print_line(std::string_view name, std::string_view time, std::string_view copy, std::string_view ratio,
                std::string_view bandwidth, std::string_view note) {
  std::string line = fmt::format("{:<47}{:>8}{:>8}{:>7}{:>10}  {}", name, time, copy, ratio, bandwidth, note);
  line.erase(line.find_last_not_of(' ') + 1);
  std::puts(line.c_str());
  std::fflush(stdout);
}

class CompactReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override {
    print_line("", "us/page", "copy us", "ratio", "copy GB/s", "");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const auto cell = [&](const char* counter, int decimals) {
        const auto found = run.counters.find(counter);
        return found == run.counters.end() ? "" : fmt::format("{:.{}f}", found->second.value, decimals);
      };
      print_line(run.run_name.function_name, cell("us_per_page", 1), cell("copy_us_per_page", 1), cell("ratio", 2),
                 cell("copy_gb_per_s", 0), run.aggregate_name + run.report_label);
    }
  }
};

void record(const Figures& figures, benchmark::State& state) {
  for ([[maybe_unused]] auto _ : state) state.SetIterationTime(figures.microseconds.value_or(0) * 1e-6);
  state.SetLabel(figures.note);
  if (figures.checksum) {
    // Counters are doubles, and the JSON file keeps 32 bits of one exactly.
    state.counters["checksum_high"] = static_cast<double>(*figures.checksum >> 32);
    state.counters["checksum_low"] = static_cast<double>(*figures.checksum & 0xffffffff);
  }
  if (figures.microseconds) state.counters["us_per_page"] = *figures.microseconds;
  if (figures.copy_microseconds) {
    state.counters["copy_us_per_page"] = *figures.copy_microseconds;
    state.counters["ratio"] = figures.microseconds.value() / *figures.copy_microseconds;
    state.counters["copy_gb_per_s"] = figures.copy_bytes.value() / *figures.copy_microseconds * 1e-3;
  }
}

}  // namespace

void add_row(const std::string& name, const std::function<Figures()>& measure) {
  const auto run = [measure](benchmark::State& state) {
    try {
      record(measure(), state);
    } catch (const std::exception& error) {
      ++failed_rows;
      state.SetLabel(std::string("FAILED: ") + error.what());
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(1)->UseManualTime()->Unit(benchmark::kMicrosecond);
}

bool run_rows(const Device& device) {
  const cudaDeviceProp& gpu = device.properties();
  fmt::print("{}: {} SMs, {} MiB of L2.{}\n", gpu.name, gpu.multiProcessorCount, device.l2_bytes() >> 20,
             device.timed() ? "" : " Outputs are checked, and nothing is timed.");
  benchmark::AddCustomContext("gpu", gpu.name);
  CompactReporter reporter;
  return benchmark::RunSpecifiedBenchmarks(&reporter) > 0 && failed_rows == 0;
}

}  // namespace tilefeed::bench
