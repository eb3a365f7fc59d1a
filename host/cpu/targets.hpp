// The instruction sets that the kernels are compiled for. It must be included before any of Highway's headers.
#pragma once

// What remains is AVX-512 with and without VNNI, AVX2, SSE4, NEON and the baseline, which is SSE2 or the portable
// target by Highway's version. The kernels need vectors of a known size.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define HWY_WANT_AVX3_DL
