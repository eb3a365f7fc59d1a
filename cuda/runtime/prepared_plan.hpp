#pragma once

#include <array>
#include <vector>

#include "cuda/runtime/gpu.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::detail {

/// What a CudaPlan shares: device tables of its own, which no cache can evict.
class PreparedPlan {
 public:
  PreparedPlan(const Gpu& gpu, Plan plan, cudaStream_t stream);

  /// For images that the kernels can read as they are.
  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_bytes_; }
  /// For these images, with room to repack those that need it.
  [[nodiscard]] std::size_t workspace_bytes(std::span<const StridedImage> images) const;
  void run(std::span<const StridedImage> images, std::span<std::byte> output, std::span<std::byte> workspace,
           cudaStream_t stream) const;

  [[nodiscard]] const PlanData& plan() const { return plan_.data(); }

 private:
  /// A plan does not know which images will be gray, so each size has tables for both.
  struct SizeTables {
    DeviceTables gray;
    DeviceTables colour;
    [[nodiscard]] std::size_t scratch_bytes() const { return std::max(gray.scratch_bytes, colour.scratch_bytes); }
  };

  /// Without `images`, each is taken to need no repacking.
  [[nodiscard]] std::size_t scratch_bytes(std::size_t image, std::span<const StridedImage> images) const;
  [[nodiscard]] std::size_t largest_chunk_bytes(std::span<const StridedImage> images) const;

  Gpu gpu_;
  Plan plan_;
  Encoding encoding_;
  DeviceBuffer memory_;
  std::vector<SizeTables> sizes_;
  std::vector<std::size_t> size_of_image_;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace tilefeed::detail
