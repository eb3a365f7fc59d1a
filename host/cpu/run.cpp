#include "cpu/run.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <optional>

#include "cpu/system.hpp"
#include "tilefeed/cpu.hpp"

namespace tilefeed {
namespace detail::cpu {
namespace {

/// Samples read and written that repay a thread and its tables: about a quarter of a millisecond.
constexpr double kMinTaskSamples = 400'000;

/// In a batch, smaller tasks even out the threads' finishing times.
constexpr int kBatchTasksPerThread = 4;

/// A smaller output may still be in cache when the caller reads it.
constexpr std::size_t kMinStreamingBytes = std::size_t{4} << 20;

double samples_moved(const PlanData& plan, const ImageInfo& image) {
  return static_cast<double>(image.source.width) * image.source.height * plan.channels +
         static_cast<double>(image.bytes) / static_cast<double>(element_bytes(plan.values->dtype));
}

}  // namespace

Schedule make_schedule(const PlanData& plan, int threads) {
  double total = 0;
  for (const ImageInfo& image : plan.images) total += samples_moved(plan, image);
  Schedule schedule{.threads = static_cast<int>(std::clamp<double>(total / kMinTaskSamples, 1, threads)),
                    .streaming = plan.output_bytes >= kMinStreamingBytes};
  const int tasks_per_thread = plan.images.size() > 1 ? kBatchTasksPerThread : 1;
  const double task_samples = std::max(total / schedule.threads / tasks_per_thread, kMinTaskSamples);
  for (std::size_t image = 0; image < plan.images.size(); ++image) {
    const auto wanted = static_cast<int>(std::lround(samples_moved(plan, plan.images[image]) / task_samples));
    const int bands = std::clamp(wanted, 1, schedule.threads);
    for (int band = 0; band < bands; ++band) schedule.tasks.push_back({image, {band, bands}});
  }
  schedule.threads = static_cast<int>(std::min<std::size_t>(schedule.threads, schedule.tasks.size()));
  return schedule;
}

void run_schedule(const Schedule& schedule, const PlanData& plan, std::span<const ImageView> images,
                  std::span<std::byte> output) {
  const Kernels kernels = best_kernels();
  std::atomic<std::size_t> next_task = 0;
  const auto work = [&] {
    Writer writer(kernels, plan, schedule.streaming);
    std::optional<Pipeline> pipeline;
    std::pair<const ImageProgram*, int> made_for{};
    for (std::size_t i = next_task++; i < schedule.tasks.size(); i = next_task++) {
      const auto [image, band] = schedule.tasks[i];
      const Samples source = samples_of(images[image]);
      const std::pair needed{plan.programs[image].get(), source.planes};
      if (!pipeline || made_for != needed) pipeline.emplace(kernels, *needed.first, images[image].size, source.planes);
      made_for = needed;
      pipeline->run(source, band, writer, output.data() + plan.images[image].offset_bytes);
    }
    writer.finish();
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

}  // namespace detail::cpu

void run_cpu(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output, int threads) {
  detail::check_threads(threads);
  detail::check_host_arguments(plan.data(), images, output);
  const auto schedule = detail::cpu::make_schedule(plan.data(), threads != 0 ? threads : detail::cpu::usable_cpus());
  detail::cpu::prepare_fresh_memory(output.first(plan.output_bytes()));
  detail::cpu::run_schedule(schedule, plan.data(), images, output);
}

}  // namespace tilefeed
