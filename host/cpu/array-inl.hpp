// An array of vectors, compiled once for each target.
#if defined(TILEFEED_CPU_ARRAY_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TILEFEED_CPU_ARRAY_INL
#undef TILEFEED_CPU_ARRAY_INL
#else
#define TILEFEED_CPU_ARRAY_INL
#endif

#include <hwy/highway.h>

#include <cstddef>

HWY_BEFORE_NAMESPACE();
namespace tilefeed::detail::cpu::HWY_NAMESPACE {

/// An uninitialised array. GCC for Arm cannot inline `std::array`'s default constructor here, and `{}` costs a memset.
template <class T, std::size_t kCount>
struct Array {
  T items[kCount];

  HWY_INLINE Array() {}
  HWY_INLINE T& operator[](std::size_t i) { return items[i]; }
  HWY_INLINE const T& operator[](std::size_t i) const { return items[i]; }
};

}  // namespace tilefeed::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
