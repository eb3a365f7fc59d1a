#include <cub/block/block_reduce.cuh>

#include "cuda/kernels/compare_kernel.hpp"
#include "cuda/kernels/elements.cuh"

namespace tilefeed::detail {
namespace {

struct Merge {
  __device__ Differences operator()(const Differences& a, const Differences& b) const {
    return {a.count + b.count, max(a.first_from_end, b.first_from_end), max(a.largest_bits, b.largest_bits)};
  }
};

template <DType kDType>
__device__ float decode(Elements<kDType, 1> bits) {
  if constexpr (kDType == DType::f32) return __uint_as_float(bits);
  if constexpr (kDType == DType::f16) return __half2float(__ushort_as_half(bits));
  if constexpr (kDType == DType::bf16) return __uint_as_float(std::uint32_t{bits} << 16);
  if constexpr (kDType == DType::u8) return bits;
}

template <DType kDType>
__global__ void __launch_bounds__(kCompareThreads)
    find_differences(const Elements<kDType, 1>* actual, const Elements<kDType, 1>* expected, std::int64_t count,
                     Differences* result) {
  Differences own;
  const std::int64_t threads = std::int64_t{gridDim.x} * kCompareThreads;
  for (std::int64_t i = std::int64_t{blockIdx.x} * kCompareThreads + threadIdx.x; i < count; i += threads) {
    if (actual[i] == expected[i]) continue;
    const float distance = fabsf(decode<kDType>(actual[i]) - decode<kDType>(expected[i]));
    const auto from_end = static_cast<unsigned long long>(count - i);
    own = Merge{}(own, {1, from_end, __float_as_uint(isnan(distance) ? INFINITY : distance)});
  }
  using Reduce = cub::BlockReduce<Differences, kCompareThreads>;
  __shared__ typename Reduce::TempStorage storage;
  const Differences block = Reduce(storage).Reduce(own, Merge{});
  if (threadIdx.x != 0 || block.count == 0) return;
  atomicAdd(&result->count, block.count);
  atomicMax(&result->first_from_end, block.first_from_end);
  atomicMax(&result->largest_bits, block.largest_bits);
}

}  // namespace

const void* compare_kernel(DType dtype) {
  const std::array kernels{reinterpret_cast<const void*>(find_differences<DType::f32>),
                           reinterpret_cast<const void*>(find_differences<DType::f16>),
                           reinterpret_cast<const void*>(find_differences<DType::bf16>),
                           reinterpret_cast<const void*>(find_differences<DType::u8>)};
  return kernels.at(static_cast<std::size_t>(dtype));
}

}  // namespace tilefeed::detail
