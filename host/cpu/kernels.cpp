// Compiles the kernels for each instruction set, and picks one at run time.
#include "cpu/kernels.hpp"

#include "cpu/instruction_sets.hpp"
#include "cpu/targets.hpp"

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

Kernels kernels([[maybe_unused]] bool allow_vnni) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  return {HWY_TARGET, Method::plain, kGroup, split_plainly, join, nullptr, nullptr, encoder};
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  return {HWY_TARGET, Method::quads, quads::kStripRows, split, join, quads::horizontal, quads::vertical, encoder};
#else
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if (allow_vnni && has_vnni(kLanes)) {
    return {HWY_TARGET, Method::pairs, kLanes, split, join, horizontal<true>, vertical<true>, encoder, true};
  }
#endif
  return {HWY_TARGET, Method::pairs, kLanes, split, join, horizontal<false>, vertical<false>, encoder};
#endif
}

}  // namespace tilefeed::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilefeed::detail::cpu {

HWY_EXPORT(kernels);

Kernels best_kernels() { return HWY_DYNAMIC_DISPATCH(kernels)(is_vnni_allowed()); }

}  // namespace tilefeed::detail::cpu
#endif
