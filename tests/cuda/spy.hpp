// Watches the library's calls to CUDA, and lets a test pretend to have GPUs that the machine lacks.
// The linker sends the calls here, by the --wrap options in CMakeLists.txt.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

struct CUctx_st;

namespace tilefeed::test::spy {

/// Pretended GPUs. Each is really GPU 0, with a context of its own.
enum Device { kSecondGpu = 1, kOldGpu, kTakenGpu, kGpuWithoutPools, kDeviceCount };

struct Log {
  std::map<std::string, int> calls;
  std::vector<std::string> calls_outside_contexts;  ///< The runtime would have made a context on GPU 0 for each.
  std::vector<int> contexts_used;                   ///< The GPUs in whose contexts calls were made, in order.
  std::size_t uploaded_bytes = 0;
  std::size_t pinned_bytes = 0;             ///< Allocated.
  std::vector<const void*> upload_sources;  ///< The host address of each copy.

  [[nodiscard]] int count(const std::string& call) const { return calls.contains(call) ? calls.at(call) : 0; }
  [[nodiscard]] int allocations_and_frees() const;
};

/// What has happened since the last call of this function.
Log take_log();

/// The calling thread's context, as the library sees it. It starts as null.
CUctx_st*& current_context();

}  // namespace tilefeed::test::spy
