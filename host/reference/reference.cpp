// The golden output: one component at a time, one whole pass after another.
#include "reference/reference.hpp"

#include <algorithm>
#include <cstring>

#include "program/arguments.hpp"
#include "reference/weights.hpp"
#include "tilefeed/cpu.hpp"

namespace tilefeed {
namespace detail {
namespace {

class Plane {
 public:
  explicit Plane(Size size) : size_(size), bytes_(static_cast<std::size_t>(size.width) * size.height) {}
  [[nodiscard]] Size size() const { return size_; }
  std::uint8_t& at(int x, int y) { return bytes_[static_cast<std::size_t>(y) * size_.width + x]; }

 private:
  Size size_;
  std::vector<std::uint8_t> bytes_;
};

Plane resample(Plane& in, const Pass& pass) {
  const bool along_x = pass.axis == Axis::x;
  const plainly::Kernel kernel = plainly::kernel_of(pass);
  Plane out(along_x ? Size{pass.count, in.size().height} : Size{in.size().width, pass.count});
  for (int y = 0; y < out.size().height; ++y) {
    for (int x = 0; x < out.size().width; ++x) {
      const plainly::Taps& tap = kernel.taps[pass.first + (along_x ? x : y)];
      int sum = 1 << (kernel.bits - 1);
      int input = tap.first;
      for (const int weight : tap.weights) sum += weight * (along_x ? in.at(input++, y) : in.at(x, input++));
      out.at(x, y) = static_cast<std::uint8_t>(std::clamp(sum >> kernel.bits, 0, 255));
    }
  }
  return out;
}

Plane turn(Plane& in) {
  Plane out({in.size().height, in.size().width});
  for (int y = 0; y < in.size().height; ++y) {
    for (int x = 0; x < in.size().width; ++x) out.at(in.size().height - 1 - y, x) = in.at(x, y);
  }
  return out;
}

int reflect(int coordinate, int extent) {
  while (coordinate < 0 || coordinate >= extent) coordinate = (coordinate < 0 ? 0 : 2 * extent) - 1 - coordinate;
  return coordinate;
}

Plane look_through(Plane in, const Inset& inset, int plane) {
  if (inset.turned) in = turn(in);
  Plane out({inset.window.width, inset.window.height});
  for (int y = 0; y < out.size().height; ++y) {
    for (int x = 0; x < out.size().width; ++x) {
      const int column = reflect(inset.window.x + x, in.size().width);
      const int row = reflect(inset.window.y + y, in.size().height);
      const bool is_inside = column == inset.window.x + x && row == inset.window.y + y;
      out.at(x, y) = is_inside || inset.mirrored ? in.at(column, row) : static_cast<std::uint8_t>(inset.colour[plane]);
    }
  }
  return out;
}

std::uint8_t read(const StridedImage& source, int plane, int x, int y) {
  const std::uint8_t* pixel = source.data + y * source.row_stride + x * source.pixel_stride;
  const std::uint8_t value = pixel[source.channels == 1 ? 0 : plane * source.channel_stride];
  return source.blends() ? over_white(value, pixel[source.alpha_offset], source.alpha) : value;
}

/// Every canvas of one plane of the image.
std::vector<Plane> paint(const ImageProgram& program, const StridedImage& source, int plane) {
  std::vector<Plane> canvases;
  for (const Canvas& canvas : program.canvases) {
    const Rect region = canvas.region;
    Plane result({region.width, region.height});
    for (int y = region.y; y < region.y + region.height; ++y) {
      for (int x = region.x; x < region.x + region.width; ++x) {
        result.at(x - region.x, y - region.y) =
            canvas.parent ? canvases[*canvas.parent].at(x, y) : read(source, plane, x, y);
      }
    }
    if (canvas.inset) result = look_through(std::move(result), *canvas.inset, plane);
    for (const Pass& pass : canvas.passes) result = resample(result, pass);
    canvases.push_back(std::move(result));
  }
  return canvases;
}

void write(const Placement& placement, std::vector<Plane>& canvases, int channel, const Values& values,
           std::byte* output) {
  const Destination& to = placement.destination;
  const std::size_t element = element_bytes(values.dtype);
  for (int y = 0; y < placement.rect.height; ++y) {
    for (int x = 0; x < placement.rect.width; ++x) {
      std::uint32_t bits = values.padding[channel];
      if (placement.content == Content::canvas) bits = values.table[channel][canvases[placement.canvas].at(x, y)];
      if (placement.content == Content::colour) bits = values.table[channel][placement.colour[channel]];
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
    const bool has_inset =
        std::ranges::any_of(work.program->canvases, [](const Canvas& canvas) { return canvas.inset.has_value(); });
    std::vector<Plane> canvases;
    for (int channel = 0; channel < workload.channels; ++channel) {
      if (channel < source.channels || has_inset) canvases = paint(*work.program, source, channel);
      for (const Placement& placement : work.program->placements) {
        write(placement, canvases, channel, *work.values, destination_of(work, buffers));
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
