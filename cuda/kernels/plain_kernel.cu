// A thread makes a few rows of one column straight from global memory: for positions, insets, extreme ratios and
// GPUs before sm_80.
#include "cuda/kernels/elements.cuh"
#include "cuda/kernels/kernels.hpp"
#include "cuda/kernels/tables.hpp"
#include "program/inset.hpp"

namespace tilefeed::detail {
namespace {

/// The rows [top, bottom) at `x`.
struct Column {
  int x;
  int top;
  int bottom;
};

using Words = std::array<std::uint32_t, 3>;  // One for each channel.

__device__ __forceinline__ Words encoded(const Words& components, const Encoding& encoding) {
  const auto one = [&](int channel) {
    if (encoding.dtype == DType::f32) return encoded_as<DType::f32>(components[channel], encoding, channel);
    if (encoding.dtype == DType::f16) return encoded_as<DType::f16>(components[channel], encoding, channel);
    if (encoding.dtype == DType::bf16) return encoded_as<DType::bf16>(components[channel], encoding, channel);
    return components[channel];
  };
  return {one(0), one(1), one(2)};
}

/// Writes the first `channels` of `words_at(y)`, as elements of `Element`, for each row.
template <class Element, class WordsAt>
__device__ __forceinline__ void write_as(std::byte* base, const Sink& sink, int channels, Column column,
                                         const WordsAt& words_at) {
  const Destination to = sink.to;
  Element* const first = reinterpret_cast<Element*>(base) + to.offset + to.x.offset(sink.x + column.x);
  int y = sink.y + column.top;
  // Only the first row of a run needs the divisions.
  for (int row = column.top; row < column.bottom;) {
    Element* pixel = first + to.y.offset(y);
    const int end = row + min(to.y.inner - y % to.y.inner, column.bottom - row);
    for (y += end - row; row < end; ++row, pixel += to.y.inner_stride) {
      const Words words = words_at(row);
      Element* copy = pixel;
#pragma unroll 1
      for (auto left = static_cast<int>(to.copies); left > 0; --left, copy += to.copy_stride) {
#pragma unroll
        for (int channel = 0; channel < 3; ++channel) {
          if (channel < channels) copy[channel * to.channel_stride] = static_cast<Element>(words[channel]);
        }
      }
    }
  }
}

template <class WordsAt>
__device__ __forceinline__ void write_output(const Job& job, DType dtype, int channels, Column column,
                                             const WordsAt& words_at) {
  const Sink& sink = job.chain->sinks[0];
  if (dtype == DType::f32) return write_as<std::uint32_t>(job.output, sink, channels, column, words_at);
  if (dtype == DType::u8) return write_as<std::uint8_t>(job.output, sink, channels, column, words_at);
  write_as<std::uint16_t>(job.output, sink, channels, column, words_at);
}

__device__ void fill(const Job& job, const Encoding& encoding, Column column) {
  const Content content = job.chain->content;
  if (is_position(content)) {
    return write_output(job, encoding.dtype, 2, column, [&](int y) {
      const auto bits = [&](int channel) {
        const float value = position_value(content, channel, column.x, y);
        if (encoding.dtype == DType::f32) return __float_as_uint(value);
        return encoding.dtype == DType::f16 ? round_pair<DType::f16>(value, 0) : round_pair<DType::bf16>(value, 0);
      };
      return Words{bits(0), bits(1), 0};
    });
  }
  const Words words =
      content == Content::zero ? encoding.padding : encoded(std::bit_cast<Words>(job.chain->colour), encoding);
  write_output(job, encoding.dtype, encoding.channels, column, [&](int) { return words; });
}

/// Where a chain's three planes start. A gray source has the same address for each.
__device__ __forceinline__ std::array<const std::uint8_t*, 3> planes_of(const Source& source) {
  const auto plane = [&](int index) {
    return source.begin + (source.blue_first ? 2 - index : index) * source.plane_stride;
  };
  return {plane(0), plane(1), plane(2)};
}

/// An inset is always copied to scratch.
__device__ void copy_inset(const Job& job, Column column) {
  const Chain& chain = *job.chain;
  const InsetTable table = *table_at<InsetTable>(&chain, sizeof(Chain));
  const Inset& inset = table.inset;
  const Size region = table.region;
  const Source source = job.source;
  const auto planes = planes_of(source);
  const int shown = shown_at(inset.window.x + column.x, inset.turned ? region.height : region.width, inset);
  const std::int64_t line = inset.turned ? (region.height - 1 - shown) * source.row_stride : shown * source.pixel_bytes;
  const std::int64_t step = inset.turned ? source.pixel_bytes : source.row_stride;
  write_as<std::uint8_t>(job.scratch, chain.sinks[0], chain.planes, column, [&](int y) {
    const int row = shown_at(inset.window.y + y, inset.turned ? region.width : region.height, inset);
    if ((shown | row) < 0) return std::bit_cast<Words>(inset.colour);
    const std::int64_t at = line + row * step;
    return Words{planes[0][at], planes[1][at], planes[2][at]};
  });
}

__device__ Words resampled(const Job& job, int x, int y) {
  const Chain& chain = *job.chain;
  const Source& source = job.source;
  const auto planes = planes_of(source);
  if (chain.pass_count == 0) {
    const std::int64_t at = y * source.row_stride + x * source.pixel_bytes;
    return {planes[0][at], planes[1][at], planes[2][at]};
  }
  const PassTable& pass = chain.passes[0];
  const bool along_x = pass.axis == Axis::x;
  const int output = along_x ? x : y;
  const int begin = table_at<int>(&chain, pass.begin)[output];
  const std::int32_t* taps = table_at<std::int32_t>(&chain, pass.values) + std::int64_t{output} * pass.stride;
  const std::int64_t stride = along_x ? source.pixel_bytes : source.row_stride;
  std::int64_t at = (along_x ? y * source.row_stride : x * source.pixel_bytes) + begin * stride;
  constexpr int kHalf = 1 << (kWeightBits - 1);
  std::array sums{kHalf, kHalf, kHalf};
  for (int tap = 0, count = min(pass.stride, pass.inputs - begin); tap < count; ++tap, at += stride) {
#pragma unroll
    for (int plane = 0; plane < 3; ++plane) sums[plane] += taps[tap] * planes[plane][at];
  }
  const auto clamped = [&](int plane) -> std::uint32_t { return min(max(sums[plane] >> kWeightBits, 0), 255); };
  return {clamped(0), clamped(1), clamped(2)};
}

__device__ void resample(const Job& job, const Encoding& encoding, Column column) {
  const Chain& chain = *job.chain;
  for (int y = column.top; y < column.bottom; ++y) {
    const Words components = resampled(job, column.x, y);
    const Column pixel{column.x, y, y + 1};
    for (int i = 0; i < chain.sink_count; ++i) {
      if (chain.sinks[i].scratch) {
        write_as<std::uint8_t>(job.scratch, chain.sinks[i], chain.planes, pixel, [&](int) { return components; });
      } else {
        const Words words = encoded(components, encoding);
        write_output(job, encoding.dtype, encoding.channels, pixel, [&](int) { return words; });
      }
    }
  }
}

__global__ void __launch_bounds__(kPlainThreads) resample_plainly(const __grid_constant__ Launch launch) {
  const int job_index = launch.job_of(blockIdx.x);
  const Job& job = launch.jobs[job_index];
  const Size size = job.chain->size;
  const std::int64_t index = std::int64_t{blockIdx.x - launch.first_block[job_index]} * kPlainThreads + threadIdx.x;
  const std::int64_t band = index / size.width;
  if (band * kPlainRows >= size.height) return;
  const auto top = static_cast<int>(band * kPlainRows);
  const Column column{static_cast<int>(index - band * size.width), top, min(top + kPlainRows, size.height)};
  if (job.chain->content != Content::canvas) return fill(job, launch.encoding, column);
  if (job.chain->has_inset) return copy_inset(job, column);
  resample(job, launch.encoding, column);
}

}  // namespace

const void* plain_kernel() { return reinterpret_cast<const void*>(resample_plainly); }

}  // namespace tilefeed::detail
