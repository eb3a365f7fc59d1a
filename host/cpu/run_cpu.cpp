// The CPU back end: whole planes through each pass, on the cached weights.
#include <algorithm>
#include <cstring>

#include "plan/arguments.hpp"
#include "plan/weights.hpp"
#include "tilefeed/cpu.hpp"

namespace tilefeed {
namespace detail {
namespace {

struct Plane {
  std::vector<std::uint8_t> bytes;
  Samples samples;
};

Plane resample(const Samples& in, Size& size, const Pass& pass) {
  const auto weights = cached_weights(pass);
  const bool along_x = pass.axis == Axis::x;
  (along_x ? size.width : size.height) = pass.count;
  Plane out{.bytes = std::vector<std::uint8_t>(static_cast<std::size_t>(size.width) * size.height), .samples = in};
  const std::int64_t step = along_x ? in.pixel_stride : in.row_stride;
  std::uint8_t* to = out.bytes.data();
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      const int i = along_x ? x : y;
      const std::uint8_t* line = in.first + (along_x ? y * in.row_stride : std::int64_t{x} * in.pixel_stride);
      const std::int32_t* tap = weights->taps(i);
      int sum = 1 << (kWeightBits - 1);
      for (int at = weights->begin[i]; at < weights->end[i]; ++at) sum += *tap++ * line[at * step];
      *to++ = static_cast<std::uint8_t>(std::clamp(sum >> kWeightBits, 0, 255));
    }
  }
  out.samples.first = out.bytes.data();
  out.samples.pixel_stride = 1;
  out.samples.row_stride = size.width;
  return out;
}

std::vector<Plane> paint(const ImageProgram& program, const Samples& source) {
  std::vector<Plane> canvases;
  for (const Canvas& canvas : program.canvases) {
    Plane plane{.bytes = {}, .samples = canvas.parent == kSource ? source : canvases[canvas.parent].samples};
    Samples& in = plane.samples;
    in.first += canvas.region.y * in.row_stride + std::int64_t{canvas.region.x} * in.pixel_stride;
    Size size{canvas.region.width, canvas.region.height};
    for (const Pass& pass : canvas.passes) plane = resample(plane.samples, size, pass);
    canvases.push_back(std::move(plane));
  }
  return canvases;
}

void write(const Placement& placement, const std::vector<Plane>& canvases, int channel, const Values& values,
           std::byte* output) {
  const Destination& to = placement.destination;
  const std::size_t element = element_bytes(values.dtype);
  for (int y = 0; y < placement.rect.height; ++y) {
    const std::int64_t row = to.offset + channel * to.channel_stride + to.y.offset(placement.rect.y + y);
    for (int x = 0; x < placement.rect.width; ++x) {
      std::uint32_t bits = placement.canvas == kFillColour ? values.table[channel][placement.colour[channel]] : 0;
      if (placement.canvas >= 0) {
        const Samples& in = canvases[placement.canvas].samples;
        bits = values.table[channel][in.first[y * in.row_stride + std::int64_t{x} * in.pixel_stride]];
      }
      const std::int64_t index = row + to.x.offset(placement.rect.x + x);
      for (int copy = 0; copy < to.copies; ++copy) {
        std::memcpy(output + (index + copy * to.copy_stride) * element, &bits, element);
      }
    }
  }
}

}  // namespace
}  // namespace detail

void run_cpu(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output, int /*threads*/) {
  const detail::PlanData& data = plan.data();
  detail::check_host_arguments(data, images, output);
  for (std::size_t i = 0; i < images.size(); ++i) {
    detail::Samples source = detail::samples_of(images[i]);
    std::vector<detail::Plane> canvases;
    for (int channel = 0; channel < data.channels; ++channel) {
      if (channel > 0 && channel < source.planes) source.first += source.plane_stride;
      if (channel < source.planes) canvases = detail::paint(*data.programs[i], source);
      for (const detail::Placement& placement : data.programs[i]->placements) {
        detail::write(placement, canvases, channel, *data.values, output.data() + data.images[i].offset_bytes);
      }
    }
  }
}

}  // namespace tilefeed
