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

  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_bytes_; }
  void run(std::span<const ImageView> images, std::span<std::byte> output, std::span<std::byte> workspace,
           cudaStream_t stream) const;

 private:
  /// A plan does not know which images will be gray, so each size has tables for both.
  struct SizeTables {
    DeviceTables gray;
    DeviceTables colour;
    [[nodiscard]] std::size_t scratch_bytes() const { return std::max(gray.scratch_bytes, colour.scratch_bytes); }
  };

  Gpu gpu_;
  Plan plan_;
  Encoding encoding_;
  DeviceBuffer memory_;
  std::vector<SizeTables> sizes_;
  std::vector<std::size_t> size_of_image_;
  std::size_t workspace_bytes_ = 0;
};

/// @throws std::invalid_argument, naming `call`, if `stream` is being captured into a graph.
void refuse_capture(cudaStream_t stream, const char* call);

}  // namespace tilefeed::detail
