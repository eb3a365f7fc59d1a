// Compiles the kernels for floats for each instruction set, and picks one at run time.
#include "cpu/float_kernels.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/targets.hpp"
#include "program/pairwise_sum.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/float_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "cpu/array-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilefeed::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kTag;
constexpr int kCount = hn::MaxLanes(kTag);
using Vector = hn::Vec<hn::ScalableTag<float>>;
using Square = Array<Vector, kCount>;

/// `a * b + c` with one rounding, which Highway's MulAdd gives only where the processor does.
HWY_INLINE Vector fused(Vector a, Vector b, Vector c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  std::array<std::array<float, kCount>, 3> lanes{};
  hn::StoreU(a, kTag, lanes[0].data());
  hn::StoreU(b, kTag, lanes[1].data());
  hn::StoreU(c, kTag, lanes[2].data());
  for (int i = 0; i < kCount; ++i) lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::LoadU(kTag, lanes[0].data());
#endif
}

HWY_INLINE void transpose([[maybe_unused]] Square& square) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int round = 1; round < kCount; round *= 2) {
    const Square before = square;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kCount / 2; ++i) {
      square[i] = hn::ConcatEven(kTag, before[2 * i + 1], before[2 * i]);
      square[i + kCount / 2] = hn::ConcatOdd(kTag, before[2 * i + 1], before[2 * i]);
    }
  }
#endif
}

/// The sum for one output, where `load(input)` gives a vector of that input.
template <class Load>
HWY_INLINE Vector weigh(const int* inputs, const float* weights, int taps, const Load& load) {
  Vector sum = hn::Mul(load(inputs[0]), hn::Set(kTag, weights[0]));
  int tap = 1;
  for (; tap <= unfused_taps(taps); ++tap) sum = hn::Add(sum, hn::Mul(load(inputs[tap]), hn::Set(kTag, weights[tap])));
  for (; tap < taps; ++tap) sum = fused(load(inputs[tap]), hn::Set(kTag, weights[tap]), sum);
  return sum;
}

/// Columns of kCount rows, each in one vector.
struct Ring {
  float* columns;
  int mask;

  [[nodiscard]] HWY_INLINE float* at(int x) const { return columns + static_cast<std::ptrdiff_t>(x & mask) * kCount; }
  HWY_INLINE Vector operator()(int x) const { return hn::Load(kTag, at(x)); }
};

struct Rows {
  const float* const* rows;
  int first;
  int x;

  HWY_INLINE Vector operator()(int y) const { return hn::LoadU(kTag, rows[y - first] + x); }
};

HWY_INLINE void store_columns(Square& columns, const std::array<float*, kCount>& rows, int x) {
  transpose(columns);
#pragma GCC unroll 16
  for (int row = 0; row < kCount; ++row) hn::Store(columns[row], kTag, rows[row] + x);
}

// A vector holds one column of several rows, so each output keeps its own order of operations.
void horizontal_rows(const FloatWeights& weights, const std::array<const float*, kCount>& in,
                     const std::array<float*, kCount>& out, Ring ring) {
  const auto outputs = static_cast<int>(weights.taps.size());
  const std::size_t stride = weights.stride;
  const int* const inputs = weights.inputs.data();
  const float* const values = weights.values.data();
  const int* const taps = weights.taps.data();
  Square square;
  for (int x = 0, loaded = 0; x < outputs; x += kCount) {
    const int last = std::min(x + kCount, outputs) - 1;
    for (loaded = std::max(loaded, weights.begin[x] / kCount * kCount); loaded < weights.end[last]; loaded += kCount) {
      Square block;
#pragma GCC unroll 16
      for (int row = 0; row < kCount; ++row) block[row] = hn::LoadU(kTag, in[row] + loaded);
      transpose(block);
      float* const to = ring.at(loaded);
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kCount; ++i) hn::Store(block[i], kTag, to + i * kCount);
    }
    if (weights.exact_values.empty()) {
      for (int i = 0; i < kCount; ++i) {
        const int output = std::min(x + i, last);
        square[i] = weigh(inputs + output * stride, values + output * stride, taps[output], ring);
      }
      store_columns(square, out, x);
      continue;
    }
    for (const int side : {0, 1}) {
      for (int i = 0; i < kCount; ++i) square[i] = ring(inputs[std::min(x + i, last) * stride + side]);
      store_columns(square, out, x + side * round_up(outputs, kFloatRows));
    }
  }
}

void horizontal(const FloatWeights& weights, const float* const* in, std::span<float* const> out, float* ring,
                int ring_columns) {
  for (std::size_t top = 0; top < out.size(); top += kCount) {
    std::array<const float*, kCount> from{};
    std::array<float*, kCount> to{};
    for (std::size_t i = 0; i < kCount; ++i) {
      const std::size_t row = std::min(top + i, out.size() - 1);  // Spare lanes make the last row again.
      from[i] = in[row];
      to[i] = out[row];
    }
    horizontal_rows(weights, from, to, {ring, ring_columns - 1});
  }
}

void vertical(const FloatWeights& weights, int output, const float* const* in, int first_input, int width, float* out) {
  const std::size_t at = static_cast<std::size_t>(output) * weights.stride;
  const int* const inputs = &weights.inputs[at];
  const float* const values = &weights.values[at];
  const int taps = weights.taps[output];
  for (int x = 0; x < width; x += kCount)
    hn::Store(weigh(inputs, values, taps, Rows{in, first_input, x}), kTag, out + x);
}

void at_once_in_double(const CornerJob& job, int width, float* HWY_RESTRICT out) {
  const auto [top_left, top_right, bottom_left, bottom_right] = job.corners;
  const auto [top, bottom] = job.row_weights;
  const auto [left, right] = job.exact_column_weights;
  const bool rounds = job.arithmetic == Arithmetic::opencv;
  for (int x = 0; x < width; ++x) {
    const double sum = 0.0 + top_left[x] * top * left[x] + top_right[x] * top * right[x] +
                       bottom_left[x] * bottom * left[x] + bottom_right[x] * bottom * right[x];
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the sum is exact, and not negative.
    out[x] = rounds ? static_cast<float>(static_cast<int>(sum + 0.5)) : static_cast<float>(sum);
  }
}

void at_once(const CornerJob& job, int width, float* out) {
  if (job.arithmetic == Arithmetic::scipy_zoom || job.arithmetic == Arithmetic::opencv) {
    at_once_in_double(job, width, out);
    return;
  }
  const auto [top_left, top_right, bottom_left, bottom_right] = job.corners;
  const auto [lefts, rights] = job.column_weights;
  const Vector top = hn::Set(kTag, static_cast<float>(job.row_weights[0]));
  const Vector bottom = hn::Set(kTag, static_cast<float>(job.row_weights[1]));
  for (int x = 0; x < width; x += kCount) {
    const Vector left = hn::LoadU(kTag, lefts + x);
    const Vector right = hn::LoadU(kTag, rights + x);
    Vector sum = hn::Mul(hn::LoadU(kTag, top_right + x), hn::Mul(top, right));
    sum = fused(hn::LoadU(kTag, top_left + x), hn::Mul(top, left), sum);
    sum = fused(hn::LoadU(kTag, bottom_left + x), hn::Mul(bottom, left), sum);
    hn::Store(fused(hn::LoadU(kTag, bottom_right + x), hn::Mul(bottom, right), sum), kTag, out + x);
  }
}

void blur(std::span<const double> weights, const float* const* centre, int width, float* out) {
  for (int x = 0; x < width; x += kFloatRows) {
    std::array<double, kFloatRows> sums{};
    for (int i = 0; i < kFloatRows; ++i) sums[i] = centre[0][x + i] * weights[0];
    for (std::ptrdiff_t d = std::ssize(weights) - 1; d > 0; --d) {
      const float* const before = centre[-d] + x;
      const float* const after = centre[d] + x;
#pragma GCC unroll 1  // The compiler vectorises the loop only while it is one.
      for (int i = 0; i < kFloatRows; ++i) sums[i] += (static_cast<double>(before[i]) + after[i]) * weights[d];
    }
    for (int i = 0; i < kFloatRows; ++i) out[x + i] = static_cast<float>(sums[i]);
  }
}

template <DType kDType>
HWY_INLINE void store_elements(Vector values, std::byte* out) {
  const hn::RebindToSigned<decltype(kTag)> ints;
  const hn::Rebind<std::uint16_t, decltype(kTag)> halves;
  if constexpr (kDType == DType::f32) {
    hn::StoreU(values, kTag, reinterpret_cast<float*>(out));
  } else if constexpr (kDType == DType::u8) {
    const hn::Rebind<std::uint8_t, decltype(kTag)> bytes;
    const auto rounded = hn::NearestInt(hn::Min(values, hn::Set(kTag, 255)));
    hn::StoreU(hn::DemoteTo(bytes, rounded), bytes, reinterpret_cast<std::uint8_t*>(out));
  } else if constexpr (kDType == DType::bf16) {
    const hn::RebindToUnsigned<decltype(kTag)> words;
    const auto bits = hn::BitCast(words, hn::IfThenElse(hn::IsNaN(values), hn::Set(kTag, NAN), values));
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::ShiftRight<16>(hn::Add(bits, hn::Add(odd, hn::Set(words, 0x7fff))));
    hn::StoreU(hn::DemoteTo(halves, hn::BitCast(ints, rounded)), halves, reinterpret_cast<std::uint16_t*>(out));
  } else {
#if HWY_NATIVE_FMA  // Processors with FMA also convert to f16. Highway's stand-in for the others does not round.
    const hn::Rebind<hwy::float16_t, decltype(kTag)> f16;
    hn::StoreU(hn::BitCast(halves, hn::DemoteTo(f16, values)), halves, reinterpret_cast<std::uint16_t*>(out));
#else
    std::array<float, kCount> lanes{};
    hn::StoreU(values, kTag, lanes.data());
    for (int i = 0; i < kCount; ++i) reinterpret_cast<std::uint16_t*>(out)[i] = float_to_bits(lanes[i], DType::f16);
#endif
  }
}

template <DType kDType>
void normalize_to(const Normalization& normalization, int channel, const float* in, int width, std::byte* out) {
  const double rescale = normalization.rescale;
  const bool rescales_in_float = static_cast<float>(rescale) == rescale;
  const bool divides = normalization.std[channel] != 1;
  const Vector mean = hn::Set(kTag, normalization.mean[channel]);
  const Vector deviation = hn::Set(kTag, normalization.std[channel]);
  for (int x = 0; x < width; x += kCount) {
    Vector values = hn::Mul(hn::LoadU(kTag, in + x), hn::Set(kTag, static_cast<float>(rescale)));
    if (!rescales_in_float) {
      std::array<float, kCount> lanes{};
      for (int i = 0; i < kCount; ++i) lanes[i] = static_cast<float>(in[x + i] * rescale);
      values = hn::LoadU(kTag, lanes.data());
    }
    values = hn::Sub(values, mean);
    store_elements<kDType>(divides ? hn::Div(values, deviation) : values, out + x * element_bytes(kDType));
  }
}

void normalize(const Normalization& normalization, int channel, DType dtype, const float* in, int width,
               std::byte* out) {
  const auto to_dtype = dtype == DType::f32    ? normalize_to<DType::f32>
                        : dtype == DType::f16  ? normalize_to<DType::f16>
                        : dtype == DType::bf16 ? normalize_to<DType::bf16>
                                               : normalize_to<DType::u8>;
  to_dtype(normalization, channel, in, width, out);
}

void split(const std::uint8_t* pixels, int width, std::array<std::uint8_t*, 3> planes) {
  const auto* from = reinterpret_cast<const float*>(pixels);
  const auto plane = [&](int index) { return reinterpret_cast<float*>(planes[index]); };
  std::ptrdiff_t x = 0;
  for (; x + kCount <= width; x += kCount) {
    Array<Vector, 3> channels;
    hn::LoadInterleaved3(kTag, from + 3 * x, channels[0], channels[1], channels[2]);
    for (int i = 0; i < 3; ++i) hn::Store(channels[i], kTag, plane(i) + x);
  }
  for (; x < width; ++x) {
    for (int i = 0; i < 3; ++i) plane(i)[x] = from[3 * x + i];
  }
}

float sum_of_bytes(const std::uint8_t* bytes, int count) {
  int sum = 0;
  for (int i = 0; i < count; ++i) sum += bytes[i];
  return static_cast<float>(sum);
}

float sum_of_squares(const std::uint8_t* bytes, int count, float mean) {  // NOLINT(misc-no-recursion)
  if (count > kPairwiseRun) {
    const auto half = static_cast<int>(pairwise_half(count));
    return sum_of_squares(bytes, half, mean) + sum_of_squares(bytes + half, count - half, mean);
  }
  const hn::CappedTag<float, kPairwiseLanes> floats;
  const hn::RebindToSigned<decltype(floats)> ints;
  const hn::Rebind<std::uint8_t, decltype(floats)> narrow;
  const int whole = count / kPairwiseLanes * kPairwiseLanes;
  std::array<float, kPairwiseLanes> lanes{};
  for (std::size_t lane = 0; lane < kPairwiseLanes; lane += hn::Lanes(floats)) {
    auto sums = hn::Zero(floats);
    for (int i = 0; i < whole; i += kPairwiseLanes) {
      const auto values = hn::ConvertTo(floats, hn::PromoteTo(ints, hn::LoadU(narrow, bytes + i + lane)));
      const auto distances = hn::Sub(values, hn::Set(floats, mean));
      sums = hn::Add(sums, hn::Mul(distances, distances));
    }
    hn::StoreU(sums, floats, &lanes[lane]);
  }
  float sum = sum_of_lanes(lanes);
  for (int i = whole; i < count; ++i) {
    const float distance = static_cast<float>(bytes[i]) - mean;
    sum += distance * distance;
  }
  return sum;
}

}  // namespace

FloatKernels float_kernels() {
  return {horizontal, vertical, at_once, blur, normalize, split, sum_of_bytes, sum_of_squares};
}

}  // namespace tilefeed::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilefeed::detail::cpu {

HWY_EXPORT(float_kernels);

FloatKernels best_float_kernels() { return HWY_DYNAMIC_DISPATCH(float_kernels)(); }

}  // namespace tilefeed::detail::cpu
#endif
