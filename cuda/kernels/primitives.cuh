// Single instructions, and the brick's shared memory.
#pragma once

#include <cstdint>

#include "cuda/kernels/tables.hpp"

namespace tilefeed::detail {

/// Shared memory is addressed by ints, which keeps its arithmetic in 32 bits.
template <class T>
__device__ __forceinline__ T& shared_at(int address) {
  return *static_cast<T*>(__cvta_shared_to_generic(static_cast<unsigned>(address)));
}

/// `threadIdx.x`, read where it is used. Otherwise the compiler works out what follows from it once, before the loop
/// over the passes, and spills it.
__device__ __forceinline__ unsigned thread_index() {
  unsigned index;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  __builtin_assume(index < kBrickThreads);
  return index;
}

/// The warp's index in its block. The shuffle tells the compiler that all lanes have the same value, so that branches
/// on it cannot diverge.
__device__ __forceinline__ unsigned warp_index() { return __shfl_sync(~0U, thread_index() / 32, 0); }

template <class Byte>
__device__ __forceinline__ Byte* advanced(Byte* base, std::uint32_t count, std::uint32_t bytes) {
  return base + std::uint64_t{count} * bytes;
}

/// An ordinary load from global memory. The brick kernel must not use `__ldg`, which is only for data that stays
/// constant while a kernel lives: its blocks may start while the launch before is still writing the scratch that they
/// will read.
template <class T>
__device__ __forceinline__ T load_global(const T* address) {
  __builtin_assume(__isGlobal(address));
  return *address;
}

/// A predicated store. The compiler could turn an `if` into a branch and move the earlier loads into it.
__device__ __forceinline__ void store_shared_if(bool wanted, int address, std::uint32_t word) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.u32 [%1], %2; }" ::"r"(int{wanted}), "r"(address),
               "r"(word)
               : "memory");
}

/// `value / divisor` for 0 <= value < 2^20, at a third of the cost of an integer division. Adding 0.5 keeps the
/// quotient away from whole numbers, so the reciprocal's error cannot change how it is truncated.
__device__ __forceinline__ int small_quotient(int value, int divisor) {
  float inverse;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(static_cast<float>(divisor)));
  return static_cast<int>((static_cast<float>(value) + 0.5F) * inverse);
}

/// Clamps four values to [0, 255] and packs them, `a` in the lowest byte.
__device__ __forceinline__ std::uint32_t pack_clamped(int a, int b, int c, int d) {
  std::uint32_t upper;
  std::uint32_t all;
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(upper) : "r"(d), "r"(c));
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(all) : "r"(b), "r"(a), "r"(upper));
  return all;
}

/// The four bytes that start at byte `first % 4` of `low`.
__device__ __forceinline__ std::uint32_t four_bytes_from(std::uint32_t low, std::uint32_t high, std::uint32_t first) {
  return __funnelshift_r(low, high, 8 * first);
}

enum class SignedOperand { none, a, b };

/// `sums += a * b`, for bytes: a is 16 x 32 and b is 32 x 8. Needs sm_80.
template <SignedOperand kSigned>
__device__ __forceinline__ void multiply_add(int4& sums, uint4 a, uint2 b) {
#define TILEFEED_MMA(types)                                                                                       \
  asm("mma.sync.aligned.m16n8k32.row.col.s32." types ".s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+r"(sums.x), "+r"(sums.y), "+r"(sums.z), "+r"(sums.w)                                                    \
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))
  if constexpr (kSigned == SignedOperand::none) TILEFEED_MMA("u8.u8");
  if constexpr (kSigned == SignedOperand::a) TILEFEED_MMA("s8.u8");
  if constexpr (kSigned == SignedOperand::b) TILEFEED_MMA("u8.s8");
#undef TILEFEED_MMA
}

/// Each lane names one row of 16 bytes. Word i of lane 4g + t gets bytes 2g and 2g + 1 of rows 8i + 2t and 8i + 2t + 1.
__device__ __forceinline__ uint4 load_transposed(int row_address) {
  uint4 words;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "r"(row_address)
               : "memory");
  return words;
}

__device__ __forceinline__ void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

/// Lets the next launch start its blocks as ours end, if it was queued to overlap. Then waits until the previous launch
/// has finished.
__device__ __forceinline__ void follow_earlier_launch() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace tilefeed::detail
