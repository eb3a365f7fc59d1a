#include "cpu/run.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>

#include "base/system.hpp"
#include "cpu/statistics.hpp"
#include "program/repack.hpp"
#include "tilefeed/cpu.hpp"

namespace tilefeed {
namespace detail::cpu {
namespace {

/// A thread and its tables pay off only for a task that reads and writes this many components, which takes about a
/// quarter of a millisecond.
constexpr double kMinTaskComponents = 400'000;

/// In a batch, smaller tasks even out the threads' finishing times.
constexpr int kBatchTasksPerThread = 4;

/// A smaller output may still be in cache when the caller reads it.
constexpr std::size_t kMinStreamingBytes = std::size_t{4} << 20;

double components_moved(const Workload& workload, const Work& work) {
  const Size source = workload.sources[work.source];
  return static_cast<double>(source.width) * source.height * workload.channels +
         static_cast<double>(work.bytes) / static_cast<double>(element_bytes(workload.dtype));
}

}  // namespace

Schedule make_schedule(const Workload& workload, int threads) {
  double total = 0;
  for (const Work& work : workload.work) total += components_moved(workload, work);
  Schedule schedule{.threads = static_cast<int>(std::clamp<double>(total / kMinTaskComponents, 1, threads)),
                    .streaming = workload.output_bytes() >= kMinStreamingBytes};
  const int tasks_per_thread = workload.work.size() > 1 ? kBatchTasksPerThread : 1;
  const double task_components = std::max(total / schedule.threads / tasks_per_thread, kMinTaskComponents);
  for (std::size_t i = 0; i < workload.work.size(); ++i) {
    const auto wanted = static_cast<int>(std::lround(components_moved(workload, workload.work[i]) / task_components));
    const int bands = std::clamp(wanted, 1, schedule.threads);
    for (int band = 0; band < bands; ++band) schedule.tasks.push_back({i, {band, bands}});
  }
  schedule.threads = static_cast<int>(std::min<std::size_t>(schedule.threads, schedule.tasks.size()));
  return schedule;
}

void run_schedule(const Schedule& schedule, const Workload& workload, std::span<const ImageView> images,
                  Buffers buffers) {
  const Kernels kernels = best_kernels();
  std::atomic<std::size_t> next_task = 0;
  // The first thread that reaches a piece of work finds its image's statistics, if its program needs them.
  std::vector<std::once_flag> reached(workload.work.size());
  std::vector<std::optional<ImageProgram>> own_programs(workload.work.size());
  const auto program_of = [&](std::size_t index) -> const ImageProgram& {
    const Work& piece = workload.work[index];
    std::optional<ImageProgram>& own = own_programs[index];
    std::call_once(reached[index], [&] { own = with_statistics(*piece.program, images[piece.source]); });
    return own ? *own : *piece.program;
  };
  const auto work = [&] {
    // Both are slow to make, so a thread keeps them for as long as its tasks allow.
    std::optional<Writer> writer;
    const Values* writer_values = nullptr;
    std::optional<Pipeline> pipeline;
    std::tuple<const ImageProgram*, int, Size> pipeline_key{};
    for (std::size_t i = next_task++; i < schedule.tasks.size(); i = next_task++) {
      const Work& piece = workload.work[schedule.tasks[i].work];
      if (std::exchange(writer_values, piece.values.get()) != piece.values.get()) {
        if (writer) writer->finish();
        writer.emplace(kernels, *piece.values, workload.channels, schedule.streaming);
      }
      const ImageView& image = images[piece.source];
      const PixelLayout source = layout_of(image);
      const ImageProgram& program = program_of(schedule.tasks[i].work);
      const std::tuple key{&program, source.planes, image.size};
      if (std::exchange(pipeline_key, key) != key) pipeline.emplace(kernels, program, image.size, source.planes);
      pipeline->run(source, schedule.tasks[i].band, *writer, destination_of(piece, buffers));
    }
    if (writer) writer->finish();
  };
  // No thread outlives the call, even if it throws, so there is no pool for a `fork` to break.
  std::vector<std::future<void>> helpers;
  for (int i = 1; i < schedule.threads; ++i) {
    // With both policies, a thread that the system refuses leaves its tasks to the others.
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, work));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

void run_workload(const Workload& workload, std::span<const StridedImage> images, Buffers buffers, int threads) {
  check_threads(threads);
  check_host_arguments(workload, images, buffers);
  const Schedule schedule = make_schedule(workload, threads != 0 ? threads : usable_cpus());
  for (std::size_t i = 0; i < buffers.size(); ++i) prepare_fresh_memory(buffers[i].first(workload.buffers[i].bytes));
  run_schedule(schedule, workload, HostViews(workload, images).views(), buffers);
}

}  // namespace detail::cpu

void run_cpu_to_buffers(const Plan& plan, std::span<const ImageView> images, Outputs outputs, int threads) {
  detail::cpu::run_workload(plan.workload(), detail::checked_images(plan.workload(), images), outputs, threads);
}

void run_cpu(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output, int threads) {
  run_cpu_to_buffers(plan, images, detail::split_output(plan.workload(), output), threads);
}

}  // namespace tilefeed
