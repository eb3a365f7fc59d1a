#pragma once

#include <map>

#include "cuda/runtime/chunks.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::detail {

/// What a CudaPlan shares: device tables of its own, which no cache can evict.
class PreparedPlan {
 public:
  PreparedPlan(const Gpu& gpu, Workload workload, cudaStream_t stream);

  /// With room to repack the images that need it. With no images, none is taken to need that.
  [[nodiscard]] std::size_t workspace_bytes(std::span<const StridedImage> images) const;
  void run(std::span<const StridedImage> images, Buffers buffers, std::span<std::byte> workspace,
           cudaStream_t stream) const;

  [[nodiscard]] const Workload& workload() const { return workload_; }

 private:
  /// A plan does not know which images will be gray, so each program has tables for both.
  struct ProgramTables {
    DeviceTables gray;
    DeviceTables colour;
  };

  [[nodiscard]] std::vector<Chunk> cut_chunks(std::span<const StridedImage> images) const;

  Gpu gpu_;
  Workload workload_;
  DeviceBuffer memory_;
  std::map<const ImageProgram*, ProgramTables> tables_;
  std::map<const Values*, Encoding> encodings_;
};

}  // namespace tilefeed::detail
