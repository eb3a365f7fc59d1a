// One GPU's kernels: what they may use there, and how to queue them.
#pragma once

#include <span>

#include "cuda/runtime/handles.hpp"
#include "cuda/schedule/launches.hpp"

namespace tilefeed::detail {

/// Plain data, which any thread may use. Every call needs `device` to be current.
struct Gpu {
  int device = 0;
  int tile_shared_bytes = 0;       ///< 0 without the tensor-core kernel.
  bool overlaps_launches = false;  ///< A launch can set itself up while the one before drains.

  /// @throws CudaError if the device cannot be used.
  static Gpu open(int device);

  /// `check_arguments`, and that each pointer is where it is said to be.
  void check_pointers(const PlanData& plan, std::span<const ImageView> images, std::span<const std::byte> output) const;

  /// Queues the making of the fragments, after `tables.bytes`, which must be on their way to `memory`.
  static DeviceTables finish_tables(const ImageTables& tables, std::byte* memory, cudaStream_t stream);

  void run_chunk(std::span<const Page> pages, const Encoding& encoding, cudaStream_t stream) const;
};

inline std::size_t device_bytes(const ImageTables& tables) { return tables.bytes.size() + tables.fragment_bytes; }

}  // namespace tilefeed::detail
