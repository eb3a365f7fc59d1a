// One thread makes one pixel straight from global memory: for fills, insets, extreme ratios and GPUs before sm_80.
#include "cuda/kernels/elements.cuh"
#include "cuda/kernels/kernels.hpp"
#include "cuda/kernels/tables.hpp"
#include "program/inset.hpp"

namespace tilefeed::detail {
namespace {

__device__ std::uint8_t make_component(const Job& job, int plane, int x, int y) {
  const Chain& chain = *job.chain;
  if (chain.content != Content::canvas) return chain.colour[plane];
  const Source& source = job.source;
  const std::uint8_t* first = source.begin + (source.blue_first ? 2 - plane : plane) * source.plane_stride;
  if (chain.has_inset) {
    const auto& [inset, region] = *table_at<InsetTable>(&chain, sizeof(Chain));
    const int column = shown_at(inset.window.x + x, inset.turned ? region.height : region.width, inset);
    const int row = shown_at(inset.window.y + y, inset.turned ? region.width : region.height, inset);
    if (column < 0 || row < 0) return inset.colour[plane];
    x = inset.turned ? row : column;
    y = inset.turned ? region.height - 1 - column : row;
  }
  if (chain.pass_count == 0) return first[y * source.row_stride + x * source.pixel_bytes];

  const PassTable& pass = chain.passes[0];
  const bool along_x = pass.axis == Axis::x;
  const int output = along_x ? x : y;
  const int begin = table_at<int>(&chain, pass.begin)[output];
  const std::int32_t* taps = table_at<std::int32_t>(&chain, pass.values) + std::int64_t{output} * pass.stride;
  const std::int64_t stride = along_x ? source.pixel_bytes : source.row_stride;
  const std::uint8_t* from = first + (along_x ? y * source.row_stride : x * source.pixel_bytes) + begin * stride;
  int sum = 1 << (kWeightBits - 1);
  for (int tap = 0, count = min(pass.stride, pass.inputs - begin); tap < count; ++tap) {
    sum += taps[tap] * from[tap * stride];
  }
  return min(max(sum >> kWeightBits, 0), 255);
}

template <DType kDType>
__device__ void store(const Job& job, std::int64_t index, std::uint8_t component, const Encoding& encoding,
                      int channel) {
  auto& element = reinterpret_cast<Elements<kDType, 1>*>(job.output)[index];
  if (job.chain->content == Content::zero) {
    element = encoding.padding[channel];
  } else if (encoding.formula == Formula::table) {
    element = encode<kDType, Formula::table, 1>(component, encoding, channel);
  } else {
    element = encode<kDType, Formula::definition, 1>(component, encoding, channel);
  }
}

__device__ void store_position(const Job& job, DType dtype, int x, int y) {
  const Sink& sink = job.chain->sinks[0];
  for (int channel = 0; channel < 2; ++channel) {
    const float value = position_value(job.chain->content, channel, x, y);
    const std::int64_t index =
        sink.to.offset + sink.to.y.offset(sink.y + y) + sink.to.x.offset(sink.x + x) + channel * sink.to.channel_stride;
    if (dtype == DType::f32) {
      reinterpret_cast<float*>(job.output)[index] = value;
    } else {
      reinterpret_cast<std::uint16_t*>(job.output)[index] =
          dtype == DType::f16 ? round_pair<DType::f16>(value, 0) : round_pair<DType::bf16>(value, 0);
    }
  }
}

__global__ void __launch_bounds__(kPlainThreads) resample_plainly(const __grid_constant__ Launch launch) {
  const int job_index = launch.job_of(blockIdx.x);
  const Job& job = launch.jobs[job_index];
  const Chain& chain = *job.chain;
  const Encoding& encoding = launch.encoding;
  const std::int64_t pixel = std::int64_t{blockIdx.x - launch.first_block[job_index]} * kPlainThreads + threadIdx.x;
  if (pixel >= std::int64_t{chain.size.width} * chain.size.height) return;
  const auto y = static_cast<int>(pixel / chain.size.width);
  const auto x = static_cast<int>(pixel - std::int64_t{y} * chain.size.width);

  if (is_position(chain.content)) return store_position(job, encoding.dtype, x, y);

  std::uint32_t components = 0;  // One byte for each channel.
  for (int plane = 0; plane < chain.planes; ++plane) components |= make_component(job, plane, x, y) << (8 * plane);
  if (chain.planes == 1) components *= 0x010101;  // Repeats gray in all three channels.

  for (int i = 0; i < chain.sink_count; ++i) {
    const Sink& sink = chain.sinks[i];
    const std::int64_t first = sink.to.offset + sink.to.y.offset(sink.y + y) + sink.to.x.offset(sink.x + x);
    for (int channel = 0; channel < (sink.scratch ? chain.planes : encoding.channels); ++channel) {
      const auto component = static_cast<std::uint8_t>(components >> (8 * channel));
      for (int copy = 0; copy < sink.to.copies; ++copy) {
        const std::int64_t index = first + channel * sink.to.channel_stride + copy * sink.to.copy_stride;
        if (sink.scratch) {
          job.scratch[index] = std::byte{component};
          continue;
        }
        if (encoding.dtype == DType::f32) store<DType::f32>(job, index, component, encoding, channel);
        if (encoding.dtype == DType::f16) store<DType::f16>(job, index, component, encoding, channel);
        if (encoding.dtype == DType::bf16) store<DType::bf16>(job, index, component, encoding, channel);
        if (encoding.dtype == DType::u8) store<DType::u8>(job, index, component, encoding, channel);
      }
    }
  }
}

}  // namespace

const void* plain_kernel() { return reinterpret_cast<const void*>(resample_plainly); }

}  // namespace tilefeed::detail
