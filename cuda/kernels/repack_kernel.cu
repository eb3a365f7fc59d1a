// A thread repacks one pixel, and neighbouring threads take neighbours in a row.
#include "cuda/kernels/kernels.hpp"
#include "program/strided.hpp"

namespace tilefeed::detail {
namespace {

__global__ void repack_pixels(StridedImage image, std::uint8_t* to) {
  const std::int64_t x = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (x >= image.size.width) return;
  for (std::int64_t y = blockIdx.y; y < image.size.height; y += gridDim.y) {
    repack_pixel(image, image.data + y * image.row_stride + x * image.pixel_stride,
                 to + (y * image.size.width + x) * image.repacked_pixel_bytes());
  }
}

}  // namespace

const void* repack_kernel() { return reinterpret_cast<const void*>(repack_pixels); }

}  // namespace tilefeed::detail
