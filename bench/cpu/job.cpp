#include "bench/cpu/job.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "tilefeed/cpu.hpp"

namespace tilefeed::bench {
namespace {

std::size_t status_bytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (std::size_t kib = 0; word == field && status >> kib) return kib * 1024;
  }
  throw std::runtime_error("/proc/self/status has no " + std::string(field));
}

std::size_t measure_growth(const Job& job, int threads) {
  const Mapping output(job.output_bytes());
  output.poison();
  malloc_trim(0);  // Otherwise the call could reuse free memory that is resident already.
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) {
    throw std::runtime_error("the peak of resident memory cannot be reset");
  }
  const std::size_t before = status_bytes("VmRSS:");
  job.run(output.span(), threads);
  const std::size_t peak = status_bytes("VmHWM:");
  job.check(output.span());
  return peak - before;
}

}  // namespace

Mapping::Mapping(std::size_t bytes, bool huge, bool shared) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | (shared ? MAP_SHARED : MAP_PRIVATE), -1, 0);
  if (data == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mapping a buffer");
  if (huge) madvise(data, bytes, MADV_HUGEPAGE);
  bytes_ = {static_cast<std::byte*>(data), bytes};
}

Mapping::~Mapping() { munmap(bytes_.data(), bytes_.size()); }

void Mapping::poison() const { std::memset(bytes_.data(), 0xff, bytes_.size()); }

Job::Job(const JobSpec& spec)
    : spec_(spec),
      sizes_(spec.workload.batch_sizes(spec.copies * spec.workload.sizes.size())),
      plan_(make_plan(spec.workload.recipe, sizes_, spec.options)) {
  const Workload& workload = spec.workload;
  for (const Size size : sizes_) {
    pixels_.push_back(spec.pixels.empty() ? noise_pixels(size, workload.format) : spec.pixels);
    views_.push_back({.data = pixels_.back().data(), .size = size, .format = workload.format});
  }
  const Plan round = make_plan(workload.recipe, workload.sizes, spec.options);
  expected_.resize(round.output_bytes());
  run_reference(round, std::span(views_).first(workload.sizes.size()), expected_);
}

void Job::run(std::span<std::byte> output, int threads) const {
  run_cpu(make_plan(spec_.workload.recipe, sizes_, spec_.options), views_, output, threads);
}

void Job::check(std::span<const std::byte> output) const {
  for (std::size_t copy = 0; copy < spec_.copies; ++copy) {
    if (std::memcmp(&output[copy * expected_.size()], expected_.data(), expected_.size()) != 0) {
      throw std::runtime_error("the output is not the reference's");
    }
  }
}

std::size_t peak_extra_bytes(const Job& job, int threads) {
  const Mapping answer(sizeof(std::size_t), /*huge=*/false, /*shared=*/true);
  auto& bytes = *reinterpret_cast<std::size_t*>(answer.span().data());
  const pid_t child = fork();
  if (child == 0) {
    try {
      bytes = measure_growth(job, threads);
      _exit(0);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(1);
    }
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0) throw std::runtime_error("the child process failed");
  return bytes;
}

}  // namespace tilefeed::bench
