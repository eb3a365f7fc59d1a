// How the kernels for floats read their inputs and write their results.
#pragma once

#include "cuda/kernels/elements.cuh"
#include "cuda/kernels/float_tables.hpp"
#include "program/inset.hpp"

namespace tilefeed::detail {

using Pixel = std::array<float, 3>;

/// `Normalization::value`, without the operations that would change nothing.
class Normalizer {
 public:
  __device__ explicit Normalizer(const Normalization& stated)
      : stated_(stated), rescale_(static_cast<float>(stated.rescale)), needs_double_(rescale_ != stated.rescale) {
#pragma unroll
    for (int channel = 0; channel < 3; ++channel) {
      shifts_ = shifts_ || __float_as_uint(stated.mean[channel]) != 0 || stated.std[channel] != 1;
    }
  }

  template <std::size_t kCount>
  __device__ __forceinline__ void apply(std::array<Pixel, kCount>& pixels) const {
    const auto change = [&](const auto& changed) {
#pragma unroll
      for (int i = 0; i < 3 * kCount; ++i) pixels[i / 3][i % 3] = changed(pixels[i / 3][i % 3], i % 3);
    };
    if (needs_double_) {
      change([&](float value, int) { return static_cast<float>(__dmul_rn(value, stated_.rescale)); });
    } else if (rescale_ != 1) {
      change([&](float value, int) { return __fmul_rn(value, rescale_); });
    }
    if (!shifts_) return;
    change([&](float value, int c) { return __fdiv_rn(__fsub_rn(value, stated_.mean[c]), stated_.std[c]); });
  }

 private:
  Normalization stated_;
  float rescale_;
  bool needs_double_;
  bool shifts_ = false;
};

/// Reads pixels through a chain's inset and its `before`. A pixel's offset is the sum of its column's and its row's.
/// A gray source is read three times, which costs less than a second version of every loop.
/// `kIsRgb` says that a pixel's bytes follow each other, red first.
template <class Component, bool kHasInset, bool kIsRgb = false>
class Reader {
 public:
  __device__ Reader(const Job& job, const FloatChain& chain)
      : source_(job.source),
        red_(source_.begin + (source_.blue_first ? 2 : 0)),
        plane_stride_(source_.blue_first ? -1 : source_.plane_stride),
        inset_(chain.inset),
        before_(chain.statistics == kNowhere ? chain.before : *table_at<Normalization>(job.scratch, chain.statistics)) {
  }

  [[nodiscard]] __device__ __forceinline__ std::int64_t offset_of(Axis axis, int coordinate) const {
    bool is_down = axis == Axis::y;
    if constexpr (kHasInset) {
      const auto& [inset, region] = inset_;
      is_down = is_down != inset.turned;
      coordinate += axis == Axis::x ? inset.window.x : inset.window.y;
      coordinate = shown_at(coordinate, is_down ? region.height : region.width, inset);
      if (coordinate < 0) return kBorder;
      if (inset.turned && is_down) coordinate = region.height - 1 - coordinate;
    }
    return is_down ? coordinate * source_.row_stride : coordinate * source_.pixel_bytes;
  }

  template <std::size_t kCount>
  __device__ __forceinline__ std::array<Pixel, kCount> read(const std::array<std::int64_t, kCount>& offsets) const {
    std::array<Pixel, kCount> pixels;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const std::uint8_t* pixel = red_ + offsets[i];
#pragma unroll
      for (int plane = 0; plane < 3; ++plane) {
        const auto* component = reinterpret_cast<const Component*>(pixel + (kIsRgb ? plane : plane * plane_stride_));
        pixels[i][plane] = kHasInset && offsets[i] < 0 ? static_cast<float>(inset_.inset.colour[plane])
                                                       : static_cast<float>(load_global(component));
      }
    }
    before_.apply(pixels);
    return pixels;
  }

 private:
  static constexpr std::int64_t kBorder = INT64_MIN / 2;  // It keeps any sum of two offsets below 0.

  Source source_;
  const std::uint8_t* red_;
  std::int64_t plane_stride_;
  InsetTable inset_;
  Normalizer before_;
};

/// Calls `use` with the chain's kind of Reader.
template <class Use>
__device__ __forceinline__ void with_reader(const Job& job, const FloatChain& chain, const Use& use) {
  if (chain.reads_floats && chain.has_inset) return use(Reader<float, true>(job, chain));
  if (chain.reads_floats) return use(Reader<float, false>(job, chain));
  const bool is_rgb = job.source.plane_stride == 1 && !job.source.blue_first;
  if (is_rgb && chain.has_inset) return use(Reader<std::uint8_t, true, true>(job, chain));
  if (is_rgb) return use(Reader<std::uint8_t, false, true>(job, chain));
  if (chain.has_inset) return use(Reader<std::uint8_t, true>(job, chain));
  use(Reader<std::uint8_t, false>(job, chain));
}

/// Writes a chain's results to scratch and to the output.
class Emitter {
 public:
  __device__ Emitter(const Job& job, const FloatChain& chain, const Encoding& encoding)
      : output_(job.output),
        scratch_(chain.scratch == kNowhere ? nullptr : job.scratch + chain.scratch),
        scratch_row_stride_(chain.scratch_row_stride),
        scratch_plane_stride_(chain.planes == 1 ? 0 : chain.scratch_row_stride * chain.size.height),
        rows_(chain.is_placed ? table_at<std::int64_t>(&chain, chain.row_offsets) : nullptr),
        columns_(table_at<std::int64_t>(&chain, chain.column_offsets)),
        channel_stride_(chain.channel_stride),
        copy_stride_(chain.copy_stride),
        copies_(chain.copies),
        rounds_(chain.rounds),
        encoding_(encoding),
        after_(chain.rounds ? encoding.normalization : chain.after) {}

  __device__ __forceinline__ void write(int x, int y, const Pixel& results) const {
    if (scratch_ != nullptr) {
#pragma unroll
      for (int plane = 0; plane < 3; ++plane) {
        reinterpret_cast<float*>(scratch_ + plane * scratch_plane_stride_ + y * scratch_row_stride_)[x] =
            results[plane];
      }
    }
    if (rows_ == nullptr) return;
    const std::array<std::uint32_t, 3> bits = bits_of(results);
    const std::int64_t index = load_global(rows_ + y) + load_global(columns_ + x);
    if (encoding_.dtype == DType::f32) return store<std::uint32_t>(index, bits);
    if (encoding_.dtype == DType::u8) return store<std::uint8_t>(index, bits);
    store<std::uint16_t>(index, bits);
  }

 private:
  template <class Function>
  static __device__ __forceinline__ auto by_channel(const Function& function) {
    return std::array{function(0), function(1), function(2)};
  }

  [[nodiscard]] __device__ __forceinline__ std::array<std::uint32_t, 3> bits_of(const Pixel& results) const {
    std::array<Pixel, 1> values{results};
    Pixel& value = values[0];
    if (rounds_) {
      value = by_channel([&](int c) { return rintf(fminf(fmaxf(value[c], 0), 255)) + 0.0F; });  // Never -0.0.
      const auto byte = [&](int c) { return static_cast<std::uint32_t>(value[c]); };
      if (encoding_.dtype == DType::u8) return by_channel(byte);
      if (encoding_.formula == Formula::table) {
        return by_channel([&](int c) { return load_global(encoding_.table + 256 * c + byte(c)); });
      }
    }
    after_.apply(values);
    if (encoding_.dtype == DType::f32) return by_channel([&](int c) { return __float_as_uint(value[c]); });
    if (encoding_.dtype == DType::f16) return by_channel([&](int c) { return round_pair<DType::f16>(value[c], 0); });
    return by_channel([&](int c) { return round_pair<DType::bf16>(value[c], 0); });
  }

  template <class Element>
  __device__ __forceinline__ void store(std::int64_t index, const std::array<std::uint32_t, 3>& bits) const {
    Element* to = reinterpret_cast<Element*>(output_) + index;
#pragma unroll 1
    for (int copy = 0; copy < copies_; ++copy, to += copy_stride_) {
      __stcs(to, static_cast<Element>(bits[0]));
      if (encoding_.channels == 1) continue;
      __stcs(to + channel_stride_, static_cast<Element>(bits[1]));
      __stcs(to + 2 * channel_stride_, static_cast<Element>(bits[2]));
    }
  }

  std::byte* output_;
  std::byte* scratch_;
  std::int64_t scratch_row_stride_;
  std::int64_t scratch_plane_stride_;
  const std::int64_t* rows_;
  const std::int64_t* columns_;
  std::int64_t channel_stride_;
  std::int64_t copy_stride_;
  int copies_;
  bool rounds_;
  const Encoding& encoding_;
  Normalizer after_;
};

/// torch's sum for one output of a pass. `load(input)` gives an array of that input's components.
template <class Load>
__device__ __forceinline__ auto weigh(const Tap* taps, int count, const Load& load) {
  Tap tap = load_global(taps);
  auto sums = load(tap.input);
  constexpr int kCount = std::tuple_size_v<decltype(sums)>;
#pragma unroll
  for (int i = 0; i < kCount; ++i) sums[i] = __fmul_rn(sums[i], tap.weight);
  for (++taps; count > 4; count -= 4, taps += 4) {
#pragma unroll
    for (int step = 0; step < 4; ++step) {
      tap = load_global(taps + step);
      const auto inputs = load(tap.input);
#pragma unroll
      for (int i = 0; i < kCount; ++i) sums[i] = __fadd_rn(sums[i], __fmul_rn(inputs[i], tap.weight));
    }
  }
#pragma unroll
  for (int step = 0; step < 3; ++step) {
    if (step + 1 >= count) break;
    tap = load_global(taps + step);
    const auto inputs = load(tap.input);
#pragma unroll
    for (int i = 0; i < kCount; ++i) sums[i] = __fmaf_rn(inputs[i], tap.weight, sums[i]);
  }
  return sums;
}

/// A TapTable with its addresses worked out.
class Taps {
 public:
  __device__ Taps(const FloatChain& chain, const TapTable& table)
      : counts_(table_at<int>(&chain, table.counts)), taps_(table_at<Tap>(&chain, table.taps)), stride_(table.stride) {}

  [[nodiscard]] __device__ __forceinline__ const Tap* of(int output) const {
    return taps_ + std::int64_t{output} * stride_;
  }

  template <class Load>
  __device__ __forceinline__ auto sum(int output, const Load& load) const {
    return weigh(of(output), load_global(counts_ + output), load);
  }

 private:
  const int* counts_;
  const Tap* taps_;
  int stride_;
};

/// The chain that a block works on, and its brick of that chain's results.
struct FloatBrick {
  const Job& job;
  const FloatChain& chain;
  int column;
  int row;
  Rect outputs;

  static __device__ __forceinline__ FloatBrick of_block(const Launch& launch) {
    const int job_index = launch.job_of(blockIdx.x);
    const Job& job = launch.jobs[job_index];
    __builtin_assume(__isGlobal(job.chain));
    const auto& chain = *reinterpret_cast<const FloatChain*>(job.chain);
    const int index = blockIdx.x - launch.first_block[job_index];
    const int row = index / job.brick_columns;
    const int column = index - row * job.brick_columns;
    const int x = column * chain.brick.width;
    const int y = row * chain.brick.height;
    return {job,
            chain,
            column,
            row,
            {x, y, min(chain.brick.width, chain.size.width - x), min(chain.brick.height, chain.size.height - y)}};
  }
};

}  // namespace tilefeed::detail
