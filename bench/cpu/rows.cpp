#include "bench/cpu/rows.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <optional>

#include "bench/cpu/job.hpp"
#include "tilefeed/decode.hpp"

namespace tilefeed::bench {
namespace {

int failed_rows = 0;

using Measure = std::function<void(const Job&, benchmark::State&)>;

/// The reference is slow, so neighbouring rows share their job.
const Job& job_for(const JobSpec& spec) {
  static std::optional<Job> job;
  static std::string name;
  if (!job || name != spec.name) job.emplace(spec);
  name = spec.name;
  return *job;
}

void add_row(const JobSpec& spec, const std::string& suffix, const Measure& measure) {
  const auto row = [=](benchmark::State& state) {
    try {
      measure(job_for(spec), state);
    } catch (const std::exception& error) {
      ++failed_rows;
      state.SkipWithError(error.what());
      state.SetLabel(std::string("FAILED: ") + error.what());
    }
  };
  benchmark::RegisterBenchmark((spec.name + "/" + suffix).c_str(), row)->Iterations(1)->UseManualTime();
}

double seconds_of(const std::function<void()>& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// `time_call` makes one call and returns its seconds. A shared machine has slow spells, which a row should outlast.
void record(benchmark::State& state, const std::function<double()>& time_call, double least_seconds = 1) {
  std::vector<double> seconds;
  for (double total = 0; seconds.size() < 5 || total < least_seconds;) total += seconds.emplace_back(time_call());
  std::sort(seconds.begin(), seconds.end());
  for ([[maybe_unused]] auto _ : state) state.SetIterationTime(seconds.front());
  state.counters["median_ms"] = seconds[seconds.size() / 2] * 1e3;
  state.counters["best_ms"] = seconds.front() * 1e3;
}

void add_reused(const JobSpec& spec, int threads) {
  add_row(spec, fmt::format("threads:{}/reused", threads), [threads](const Job& job, benchmark::State& state) {
    const Mapping output(job.output_bytes());
    output.poison();
    job.run(output.span(), threads);
    job.check(output.span());
    record(state, [&] { return seconds_of([&] { job.run(output.span(), threads); }); });
    job.check(output.span());
    // Counters are doubles, and the JSON file keeps 32 bits of one exactly.
    const std::uint64_t sum = job.expected_checksum();
    state.counters["checksum_high"] = static_cast<double>(sum >> 32);
    state.counters["checksum_low"] = static_cast<double>(sum & 0xffffffff);
  });
}

void add_fresh(const JobSpec& spec) {
  add_row(spec, "threads:1/fresh", [](const Job& job, benchmark::State& state) {
    record(state, [&] {
      const Mapping output(job.output_bytes(), /*huge=*/false);
      const double seconds = seconds_of([&] { job.run(output.span(), 1); });
      job.check(output.span());
      return seconds;
    });
  });
}

/// Not zeros, which Zen 3 writes twice as fast as any other value.
void stream_ones(std::span<std::byte> bytes) {
#ifdef __SSE2__
  for (std::size_t line = 0; line + 64 <= bytes.size(); line += 64) {
    auto* const to = reinterpret_cast<__m128i*>(&bytes[line]);
    for (int i = 0; i < 4; ++i) _mm_stream_si128(to + i, _mm_set1_epi8(1));
  }
  _mm_sfence();
#else
  std::memset(bytes.data(), 1, bytes.size());
#endif
}

/// Only writes the output, on one thread, with stores that bypass the cache on x86.
void add_floor(const JobSpec& spec) {
  add_row(spec, "floor", [](const Job& job, benchmark::State& state) {
    const Mapping output(job.output_bytes());
    output.poison();
    record(
        state, [&] { return seconds_of([&] { stream_ones(output.span()); }); }, /*least_seconds=*/0.1);
  });
}

void add_memory(const JobSpec& spec, int threads) {
  add_row(spec, fmt::format("threads:{}", threads), [threads](const Job& job, benchmark::State& state) {
    for ([[maybe_unused]] auto _ : state) {
      state.counters["mb_per_thread"] = static_cast<double>(peak_extra_bytes(job, threads)) / 1e6 / threads;
    }
  });
}

void add_speed_rows(const Workload& workload, DType dtype, Layout layout,
                    const std::vector<std::uint8_t>& pixels = {}) {
  const char* dtype_name = std::array{"f32", "f16", "bf16", "u8"}[static_cast<int>(dtype)];
  const PlanOptions options{dtype, layout};
  const JobSpec spec{.name = fmt::format("{}/{}/{}", workload.name, dtype_name,
                                         std::array{"native", "chw", "patches"}[static_cast<int>(layout)]),
                     .workload = workload,
                     .options = options,
                     .pixels = pixels};
  for (const int threads : {1, 2}) add_reused(spec, threads);
  if (layout != workload.layouts.front()) return;
  add_floor(spec);
  if (workload.name == workloads().front().name) add_fresh(spec);
}

/// The peers get every page in RGB, and a gray one would be a third of their work.
std::vector<std::uint8_t> rgb_pixels(const DecodedImage& image) {
  if (image.format == PixelFormat::rgb) return image.pixels;
  std::vector<std::uint8_t> pixels(3 * image.pixels.size());
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = image.pixels[i / 3];
  return pixels;
}

/// Pairs of jobs, of which the second has ten times the pixels or pages.
std::vector<JobSpec> scaling_jobs() {
  const Workload& a4 = workloads().front();
  const auto page = [](Size size, int longest_edge) {
    return Workload{.recipe = Recipe::smolvlm({.longest_edge = longest_edge, .tile_size = longest_edge / 4}),
                    .sizes = {size}};
  };
  return {{"scale/source/x1", a4},
          {"scale/source/x10", page({3921, 5547}, 2048)},
          {"scale/source_and_output/x1", page({784, 1109}, 1280)},
          {"scale/source_and_output/x10", page({2480, 3508}, 4048)},
          {"scale/pages/x1", a4},
          {.name = "scale/pages/x10", .workload = a4, .copies = 10}};
}

class Table : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override {
    print("", "median ms", "best ms", "MB/thread", "");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const auto cell = [&](const char* counter) {
        const auto found = run.counters.find(counter);
        return found == run.counters.end() ? "" : fmt::format("{:.2f}", found->second.value);
      };
      print(run.run_name.function_name, cell("median_ms"), cell("best_ms"), cell("mb_per_thread"),
            run.aggregate_name + run.report_label);
    }
  }

 private:
  static void print(std::string_view name, std::string_view median, std::string_view best, std::string_view memory,
                    std::string_view note) {
    std::string line = fmt::format("{:<52}{:>10}{:>10}{:>11}  {}", name, median, best, memory, note);
    line.erase(line.find_last_not_of(' ') + 1);
    std::puts(line.c_str());
    std::fflush(stdout);
  }
};

}  // namespace

void add_cpu_rows(const std::string& page) {
  const Workload& a4 = workloads().front();
  for (const int threads : {1, 2}) add_memory({"memory/a4", a4}, threads);
  add_memory({.name = "memory/a4_pages_x10", .workload = a4, .copies = 10}, 1);
  add_memory({"memory/a4_source_x10", scaling_jobs()[1].workload}, 1);

  for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::u8}) {
    for (const Layout layout : a4.layouts) add_speed_rows(a4, dtype, layout);
  }
  for (const Workload& workload : std::span(workloads()).subspan(1)) {
    add_speed_rows(workload, DType::f32, workload.layouts.front());
  }
  if (!page.empty()) {
    const DecodedImage image = decode_image(page);
    add_speed_rows({"smolvlm/page", a4.recipe, {image.size}}, DType::f32, Layout::chw, rgb_pixels(image));
  }
  for (const JobSpec& spec : scaling_jobs()) add_reused(spec, 1);
}

bool run_cpu_rows() {
  Table table;
  return benchmark::RunSpecifiedBenchmarks(&table) > 0 && failed_rows == 0;
}

}  // namespace tilefeed::bench
