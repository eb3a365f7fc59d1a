// One GPU's kernels: what they may use there, and how to queue them.
#pragma once

#include <span>

#include "cuda/runtime/handles.hpp"
#include "cuda/schedule/launches.hpp"

namespace tilefeed::detail {

/// Plain data, which any thread may use. Every call but `open` needs a DeviceGuard.
struct Gpu {
  int device = 0;
  Machine machine;
  bool overlaps_launches = false;  ///< A launch can set itself up while the one before drains.

  /// @throws CudaError if the device cannot be used.
  static Gpu open(int device);

  /// @throws std::invalid_argument if an image or a buffer does not fit the workload, or is not where it is said to be.
  void check_pointers(const Workload& workload, std::span<const StridedImage> images, Buffers buffers) const;

  /// The scratch that a device image needs if the kernels cannot read it as it is, and otherwise 0.
  static std::size_t repack_bytes(const StridedImage& image);
  /// A device image as the kernels can read it. If it needs repacking, that is queued, into `scratch`.
  static PixelLayout readable(const StridedImage& image, std::byte* scratch, cudaStream_t stream);

  /// Queues the making of the fragments, after `tables.bytes`, which must be on their way to `memory`.
  static DeviceTables finish_tables(const ImageTables& tables, std::byte* memory, cudaStream_t stream);

  void launch(std::span<const PlacedWork> work, cudaStream_t stream) const;
};

inline std::size_t device_bytes(const ImageTables& tables) { return tables.bytes.size() + tables.fragment_bytes; }

}  // namespace tilefeed::detail
