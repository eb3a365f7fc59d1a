// What the library asks of the operating system. No answer changes a bit of the output.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

namespace tilefeed::detail {

/// The tightest CPU quota of the process's control groups (v1 or v2) and their ancestors, rounded up to whole CPUs.
/// `root` holds `proc` and `sys`.
std::optional<int> cgroup_cpus(const std::filesystem::path& root);

/// The CPUs of the calling thread's affinity mask, within the quota that the process had at the first call.
int usable_cpus();

inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

/// If `memory` has never been touched, asks for huge pages under it, which take a fraction of the time to fault in.
void prepare_fresh_memory(std::span<std::byte> memory);

/// Reserves `count` elements in an empty vector, and prepares their memory before filling it touches them.
template <class Element>
void reserve_fresh(std::vector<Element>& elements, std::size_t count) {
  elements.reserve(count);
  prepare_fresh_memory(std::as_writable_bytes(std::span(elements.data(), count)));
}

}  // namespace tilefeed::detail
