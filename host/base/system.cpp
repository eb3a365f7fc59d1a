#include "base/system.hpp"

#ifdef __linux__
#include <sched.h>
#include <sys/mman.h>
#endif

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <fstream>
#include <limits>
#include <memory>
#include <string>
#include <thread>

#include "base/numbers.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kUnlimited = std::numeric_limits<int>::max();

/// No quota is "max" in v2, and -1 in v1.
int quota_cpus(const std::filesystem::path& group, bool v2) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (v2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return kUnlimited;
  return static_cast<int>(std::min<std::int64_t>(ceil_div(quota, period), kUnlimited));
}

int affinity_cpus() {
#ifdef __linux__
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
#endif
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

}  // namespace

std::optional<int> cgroup_cpus(const std::filesystem::path& root) {
  int cpus = kUnlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    const bool v2 = controllers.empty();
    if (!v2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A container often has its own group at the mount point, whatever the path says.
    std::filesystem::path group = root / (v2 ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    cpus = std::min(cpus, quota_cpus(group, v2));
    for (const auto& part : std::filesystem::path(path).relative_path()) {
      cpus = std::min(cpus, quota_cpus(group /= part, v2));
    }
  }
  return cpus == kUnlimited ? std::nullopt : std::optional(cpus);
}

int usable_cpus() {
  // A constant initialiser avoids the lock around a static's initialisation, which a forked child could inherit while
  // it is held.
  static std::atomic<int> quota = 0;
  if (quota == 0) quota = cgroup_cpus("/").value_or(kUnlimited);
  return std::min(affinity_cpus(), quota.load());
}

void prepare_fresh_memory([[maybe_unused]] std::span<std::byte> memory) {
#ifdef __linux__
  void* first = memory.data();
  std::size_t bytes = memory.size();
  if (std::align(kHugePageBytes, kHugePageBytes, first, bytes) == nullptr) return;
  bytes -= bytes % kHugePageBytes;
  unsigned char resident = 0;
  if (mincore(static_cast<std::byte*>(first) + bytes - kHugePageBytes, 1, &resident) == 0 && (resident & 1) == 0) {
    madvise(first, bytes, MADV_HUGEPAGE);  // Only a hint, so a refusal is no error.
  }
#endif
}

}  // namespace tilefeed::detail
