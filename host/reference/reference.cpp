// The golden output: one component at a time, one whole pass after another.
#include "reference/reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "program/arguments.hpp"
#include "program/pairwise_sum.hpp"
#include "program/standardization.hpp"
#include "reference/floats.hpp"
#include "reference/weights.hpp"
#include "tilefeed/cpu.hpp"

namespace tilefeed {
namespace detail {
namespace {

using plainly::Plane;
using plainly::plane_of;

Plane resample(Plane& in, const Pass& pass) {
  const bool along_x = pass.axis == Axis::x;
  const plainly::Kernel kernel = plainly::kernel_of(pass);
  const Size size = along_x ? Size{pass.count, in.size().height} : Size{in.size().width, pass.count};
  return plane_of(size, [&](int x, int y) {
    const plainly::Taps& tap = kernel.taps[pass.first + (along_x ? x : y)];
    int sum = 1 << (kernel.bits - 1);
    int input = tap.first;
    for (const int weight : tap.weights) {
      sum += weight * static_cast<int>(along_x ? in.at(input++, y) : in.at(x, input++));
    }
    return std::clamp(sum >> kernel.bits, 0, 255);
  });
}

Plane turn(Plane& in) {
  const Size size = in.size();
  return plane_of({size.height, size.width}, [&](int x, int y) { return in.at(y, size.height - 1 - x); });
}

Plane look_through(Plane in, const Inset& inset, int plane) {
  if (inset.turned) in = turn(in);
  return plane_of({inset.window.width, inset.window.height}, [&](int x, int y) {
    const int column = plainly::reflect(inset.window.x + x, in.size().width, inset.skips_edge);
    const int row = plainly::reflect(inset.window.y + y, in.size().height, inset.skips_edge);
    const bool is_inside = column == inset.window.x + x && row == inset.window.y + y;
    return is_inside || inset.mirrored ? in.at(column, row) : static_cast<float>(inset.colour[plane]);
  });
}

float read(const StridedImage& source, int plane, int x, int y) {
  const std::uint8_t* pixel = source.data + y * source.row_stride + x * source.pixel_stride;
  const std::uint8_t* component = pixel + (source.channels == 1 ? 0 : plane * source.channel_stride);
  if (source.is_float) {
    float value = 0;
    std::memcpy(&value, component, sizeof value);
    return value;
  }
  return source.blends() ? over_white(*component, pixel[source.alpha_offset], source.alpha) : *component;
}

Normalization statistics_of(const StridedImage& source, SumOrder order) {
  const int width = source.size.width;
  const std::int64_t pixels = std::int64_t{width} * source.size.height;
  const auto component = [&](std::int64_t i) {
    const auto [plane, pixel] =
        order == SumOrder::by_pixel ? std::pair{i % 3, i / 3} : std::pair{i / pixels, i % pixels};
    return read(source, static_cast<int>(plane), static_cast<int>(pixel % width), static_cast<int>(pixel / width));
  };
  const float mean = average(pairwise_sum(component, 0, 3 * pixels), 3 * pixels);
  const auto square = [&](std::int64_t i) {
    const float distance = component(i) - mean;
    return distance * distance;
  };
  return standardization(mean, pairwise_sum(square, 0, 3 * pixels), 3 * pixels);
}

/// Every canvas of one plane of the image.
std::vector<Plane> paint(const ImageProgram& program, const StridedImage& source, int plane) {
  std::vector<Plane> canvases;
  for (const Canvas& canvas : program.canvases) {
    const Rect region = canvas.region;
    Plane result = plane_of({region.width, region.height}, [&](int x, int y) {
      return canvas.parent ? canvases[*canvas.parent].at(region.x + x, region.y + y)
                           : read(source, plane, region.x + x, region.y + y);
    });
    if (canvas.inset) result = look_through(std::move(result), *canvas.inset, plane);
    if (canvas.floats) {
      const std::optional<SumOrder> order = canvas.floats->standardizes;
      const Normalization before = order ? statistics_of(source, *order) : canvas.floats->before;
      result = plane_of(result.size(), [&](int x, int y) { return before.value(plane, result.at(x, y)); });
      result = plainly::resample_floats(std::move(result), canvas.floats->blurs, canvas.passes);
    } else {
      for (const Pass& pass : canvas.passes) result = resample(result, pass);
    }
    canvases.push_back(std::move(result));
  }
  return canvases;
}

/// The output element for a component of `canvas`.
std::uint32_t bits_of(float component, const Canvas& canvas, int channel, const Values& values) {
  if (canvas.floats && canvas.floats->after) {
    return float_to_bits(canvas.floats->after->value(channel, component), values.dtype);
  }
  return values.table[channel][std::lrint(std::clamp(component, 0.0F, 255.0F))];
}

void write(const Placement& placement, const Work& work, std::vector<Plane>& canvases, int channel, std::byte* output) {
  if (is_position(placement.content) && channel == 2) return;
  const Values& values = *work.values;
  const Destination& to = placement.destination;
  const std::size_t element = element_bytes(values.dtype);
  for (int y = 0; y < placement.rect.height; ++y) {
    for (int x = 0; x < placement.rect.width; ++x) {
      std::uint32_t bits = values.padding[channel];
      if (placement.content == Content::canvas) {
        bits = bits_of(canvases[placement.canvas].at(x, y), work.program->canvases[placement.canvas], channel, values);
      }
      if (placement.content == Content::colour) bits = values.table[channel][placement.colour[channel]];
      if (is_position(placement.content)) {
        bits = float_to_bits(position_value(placement.content, channel, x, y), values.dtype);
      }
      const std::int64_t index = to.offset + channel * to.channel_stride + to.y.offset(placement.rect.y + y) +
                                 to.x.offset(placement.rect.x + x);
      for (int copy = 0; copy < to.copies; ++copy) {
        std::memcpy(output + (index + copy * to.copy_stride) * element, &bits, element);  // Little-endian.
      }
    }
  }
}

}  // namespace

void run_workload_plainly(const Workload& workload, std::span<const StridedImage> images, Buffers buffers) {
  check_host_arguments(workload, images, buffers);
  for (const Work& work : workload.work) {
    const StridedImage& source = images[work.source];
    const bool may_add_colour =
        std::ranges::any_of(work.program->canvases, [](const Canvas& canvas) { return canvas.inset || canvas.floats; });
    std::vector<Plane> canvases;
    for (int channel = 0; channel < workload.channels; ++channel) {
      if (channel < source.channels || may_add_colour) canvases = paint(*work.program, source, channel);
      for (const Placement& placement : work.program->placements) {
        write(placement, work, canvases, channel, destination_of(work, buffers));
      }
    }
  }
}

}  // namespace detail

void run_reference(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output) {
  const detail::Workload& workload = plan.workload();
  const std::vector<detail::StridedImage> checked = detail::checked_images(workload, images);
  detail::run_workload_plainly(workload, checked, detail::split_output(workload, output));
}

}  // namespace tilefeed
