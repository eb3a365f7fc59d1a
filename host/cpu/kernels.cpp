// Compiles the kernels for each instruction set, and picks one at run time.
#include "cpu/kernels.hpp"

// What remains is AVX-512, AVX2, NEON and the baseline, which is SSE2 or the portable target by Highway's version.
// The kernels need vectors of a known size.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "cpu/encode-inl.hpp"
#include "cpu/resample-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilefeed::detail::cpu::HWY_NAMESPACE {

Kernels kernels() {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  return {HWY_TARGET, 0, kGroup, split_plainly, resample_horizontally_plainly, resample_vertically_plainly, encoder};
#else
  return {HWY_TARGET, kLanes, kLanes, split, horizontal, vertical, encoder};
#endif
}

}  // namespace tilefeed::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilefeed::detail::cpu {

HWY_EXPORT(kernels);

Kernels best_kernels() { return HWY_DYNAMIC_DISPATCH(kernels)(); }

}  // namespace tilefeed::detail::cpu
#endif
