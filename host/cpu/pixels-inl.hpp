// Between interleaved pixels and planes; kernels.cpp compiles this once for each target.
#if defined(TILEFEED_CPU_PIXELS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TILEFEED_CPU_PIXELS_INL
#undef TILEFEED_CPU_PIXELS_INL
#else
#define TILEFEED_CPU_PIXELS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilefeed::detail::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Splits one vector's worth of pixels, to `x` in the planes.
template <int kPixelBytes>
HWY_INLINE void split_vector(const std::uint8_t* pixels, const std::array<std::uint8_t*, 3>& planes, std::ptrdiff_t x) {
  const hn::ScalableTag<std::uint8_t> d;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  // Each half of a plane's vector is one permutation of two vectors of pixels.
  alignas(kLineBytes) static constexpr auto kIndices = [] {
    std::array<std::uint8_t, std::size_t{3} * 64> indices{};
    for (int i = 0; i < 3 * 64; ++i) {
      const int pixel = i % 64;
      indices[i] = pixel * kPixelBytes + i / 64 - (pixel < 32 ? 0 : (kPixelBytes - 2) * 64);
    }
    return indices;
  }();
  std::array<hn::Vec<decltype(d)>, kPixelBytes> in{};
  for (std::ptrdiff_t i = 0; i < kPixelBytes; ++i) in[i] = hn::LoadU(d, pixels + 64 * i);
  for (std::size_t plane = 0; plane < 3; ++plane) {
    const __m512i indices = hn::Load(d, &kIndices[64 * plane]).raw;
    const __m512i lower = _mm512_permutex2var_epi8(in[0].raw, indices, in[1].raw);
    const __m512i upper = _mm512_permutex2var_epi8(in[kPixelBytes - 2].raw, indices, in[kPixelBytes - 1].raw);
    // The mask 0xF0 takes the last four 64-bit lanes, which are 32 pixels, from `upper`.
    _mm512_storeu_si512(planes[plane] + x, _mm512_mask_blend_epi64(0xF0, lower, upper));
  }
#else
  std::array<hn::Vec<decltype(d)>, 4> lines{};
  if constexpr (kPixelBytes == 3) {
    hn::LoadInterleaved3(d, pixels, lines[0], lines[1], lines[2]);
  } else {
    hn::LoadInterleaved4(d, pixels, lines[0], lines[1], lines[2], lines[3]);
  }
  for (int plane = 0; plane < 3; ++plane) hn::StoreU(lines[plane], d, planes[plane] + x);
#endif
}

template <int kPixelBytes>
void split_row(const std::uint8_t* pixels, std::ptrdiff_t width, std::array<std::uint8_t*, 3> planes) {
  constexpr std::ptrdiff_t kVectorPixels = HWY_LANES(std::uint8_t);
  for (std::ptrdiff_t next = 0; next < width; next += kVectorPixels) {
    const std::ptrdiff_t x = std::min(next, width - kVectorPixels);  // The last vector overlaps, and ends with the row.
    split_vector<kPixelBytes>(pixels + kPixelBytes * x, planes, x);
  }
}

inline void split(const std::uint8_t* pixels, int pixel_bytes, int width, std::array<std::uint8_t*, 3> planes) {
  if (width < kLineBytes) {
    split_plainly(pixels, pixel_bytes, width, planes);
  } else {
    (pixel_bytes == 3 ? split_row<3> : split_row<4>)(pixels, width, planes);
  }
}

template <class Element>
void join_row(std::array<const std::uint8_t*, 3> planes, int width, std::byte* pixels) {
  const hn::ScalableTag<Element> d;
  for (std::ptrdiff_t x = 0; x < width; x += HWY_LANES(Element)) {
    const auto load = [&](int plane)
                          HWY_ATTR { return hn::LoadU(d, reinterpret_cast<const Element*>(planes[plane]) + x); };
    hn::StoreInterleaved3(load(0), load(1), load(2), d, reinterpret_cast<Element*>(pixels) + 3 * x);
  }
}

inline void join(std::array<const std::uint8_t*, 3> planes, int element_bytes, int width, std::byte* pixels) {
  if (element_bytes == 1) return join_row<std::uint8_t>(planes, width, pixels);
  (element_bytes == 2 ? join_row<std::uint16_t> : join_row<std::uint32_t>)(planes, width, pixels);
}

}  // namespace tilefeed::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
