// A thread repacks one pixel, and neighbouring threads take neighbours in a row.
#include <algorithm>
#include <array>

#include "cuda/runtime/handles.hpp"
#include "gpu.hpp"

namespace tilefeed::python {
namespace {

constexpr int kThreads = 256;
constexpr int kMaxGridRows = 65535;

__global__ void repack_kernel(StridedImage image, std::uint8_t* to) {
  const std::int64_t x = std::int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (x >= image.size.width) return;
  for (std::int64_t y = blockIdx.y; y < image.size.height; y += gridDim.y) {
    repack_pixel(image, image.data + y * image.row_stride + x * image.pixel_stride,
                 to + (y * image.size.width + x) * image.repacked_channels());
  }
}

}  // namespace

void launch_repack(const StridedImage& image, std::uint8_t* to, CUstream_st* stream) {
  const dim3 grid((image.size.width + kThreads - 1) / kThreads, std::min(image.size.height, kMaxGridRows));
  std::array<void*, 2> arguments{const_cast<StridedImage*>(&image), &to};
  detail::check(
      cudaLaunchKernel(reinterpret_cast<const void*>(repack_kernel), grid, dim3(kThreads), arguments.data(), 0, stream),
      "launching the kernel that repacks an image");
}

}  // namespace tilefeed::python
