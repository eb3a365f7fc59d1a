// Compiles the kernels for each instruction set, and picks one at run time.

// What remains is AVX-512 with and without VNNI, AVX2, SSE4, NEON and the baseline, which is SSE2 or the portable
// target by Highway's version. The kernels need vectors of a known size.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define HWY_WANT_AVX3_DL
#include "cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "cpu/encode-inl.hpp"
#include "cpu/pairs-inl.hpp"
#include "cpu/pixels-inl.hpp"
#include "cpu/quads-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilefeed::detail::cpu::HWY_NAMESPACE {

Kernels kernels() {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  return {HWY_TARGET, Method::plain, kGroup, split_plainly, join, nullptr, nullptr, encoder};
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  return {HWY_TARGET, Method::quads, quads::kStripRows, split, join, quads::horizontal, quads::vertical, encoder};
#else
  return {HWY_TARGET, Method::pairs, kLanes, split, join, horizontal, vertical, encoder};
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
