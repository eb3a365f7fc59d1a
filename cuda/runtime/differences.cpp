#include "cuda/runtime/differences.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "cuda/kernels/compare_kernel.hpp"
#include "cuda/runtime/handles.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::detail {
namespace {

/// The GPU that holds `pointer`. For a host pointer it is any GPU, on which the checks that follow refuse it.
int device_of(const void* pointer) {
  const int asked = any_active_device().value_or(0);
  const DeviceGuard guard(asked);
  const Location location = location_of(pointer);
  return location.is_host() ? asked : location.device;
}

}  // namespace

RangeDifferences find_differences(DType dtype, std::span<const std::byte> actual, std::span<const std::byte> expected,
                                  CUstream_st* stream) {
  constexpr std::int64_t kMostBlocks = 1024;  // Enough to fill any GPU.
  const int device = device_of(actual.data());
  const DeviceGuard guard(device);
  check_on_device(actual.data(), device, "the actual tensor");
  check_on_device(expected.data(), device, "the expected tensor");

  Differences found;
  DeviceBuffer result(sizeof found, device);
  result.upload(std::as_bytes(std::span(&found, 1)), stream);
  const std::size_t element = element_bytes(dtype);
  auto count = static_cast<std::int64_t>(actual.size() / element);
  std::array<const std::byte*, 3> pointers{actual.data(), expected.data(), result.span().data()};
  std::array<void*, 4> arguments{&pointers[0], &pointers[1], &count, &pointers[2]};
  const dim3 grid(std::min(count / kCompareThreads + 1, kMostBlocks));
  check(cudaLaunchKernel(compare_kernel(dtype), grid, dim3(kCompareThreads), arguments.data(), 0, stream),
        "launching the comparison");
  result.download(std::as_writable_bytes(std::span(&found, 1)), stream);
  if (found.count == 0) return {};

  const std::int64_t first = count - static_cast<std::int64_t>(found.first_from_end);
  const auto bits_at_first = [&](std::span<const std::byte> tensor) {
    std::uint32_t bits = 0;
    check(cudaMemcpyAsync(&bits, tensor.data() + first * element, element, cudaMemcpyDefault, stream),
          "reading a value");
    check(cudaStreamSynchronize(stream), "waiting for the GPU");
    return bits;
  };
  return {static_cast<std::int64_t>(found.count), std::bit_cast<float>(found.largest_bits), first,
          bits_at_first(actual), bits_at_first(expected)};
}

}  // namespace tilefeed::detail
