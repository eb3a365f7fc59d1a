#include <algorithm>
#include <tuple>

#include "plan/floats.hpp"
#include "plan/recipe_data.hpp"
#include "program/values.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

using detail::Canvas;
using detail::Rect;

int random_side(Random& random) {
  const int kind = between(random, 0, 9);
  return kind == 0 ? between(random, 1, 4) : kind < 4 ? 16 * between(random, 1, 20) : between(random, 5, 400);
}

Rect random_window(Size size, Random& random) {
  const int x = between(random, 0, (size.width - 1) / 2);
  const int y = between(random, 0, (size.height - 1) / 2);
  return {x, y, between(random, (size.width - x + 1) / 2, size.width - x),
          between(random, (size.height - y + 1) / 2, size.height - y)};
}

/// The window may reach far past the region on any side, or miss it.
void add_random_inset(Canvas& canvas, Random& random) {
  detail::Inset inset{.turned = between(random, 0, 2) == 0, .mirrored = between(random, 0, 2) == 0};
  if (inset.turned) std::swap(canvas.size.width, canvas.size.height);
  const auto range = [&](int extent) {
    const int first = between(random, -70, 20);
    return std::pair{first, std::max(extent - first + between(random, -20, 70), 1)};
  };
  std::tie(inset.window.x, inset.window.width) = range(canvas.size.width);
  std::tie(inset.window.y, inset.window.height) = range(canvas.size.height);
  inset.colour.fill(between(random, 0, 255));
  if (between(random, 0, 1) == 0) inset.colour[between(random, 0, 2)] = between(random, 0, 255);
  canvas.inset = inset;
  canvas.size = {inset.window.width, inset.window.height};
}

Canvas random_canvas(std::optional<int> parent, Size size, Random& random) {
  Canvas canvas = detail::whole(parent, size);
  if (between(random, 0, 4) == 0) detail::crop(canvas, random_window(canvas.size, random));
  if (between(random, 0, 5) == 0) add_random_inset(canvas, random);
  const Filter filter = between(random, 0, 1) == 0 ? Filter::lanczos : static_cast<Filter>(between(random, 0, 5));
  const Match match = filter < Filter::box && size.width % 3 == 0 ? Match::torchvision : Match::pillow13;
  for (int resizes = between(random, 0, 7) == 0 ? 0 : between(random, 1, 2); resizes > 0; --resizes) {
    const auto side = [&](int now) { return between(random, 0, 4) == 0 ? now : random_side(random); };
    detail::resize(canvas, {side(canvas.size.width), side(canvas.size.height)}, filter, match);
  }
  if (between(random, 0, 4) == 0) detail::crop(canvas, random_window(canvas.size, random));
  return canvas;
}

detail::Normalization random_normalization(Random& random) {
  const auto fraction = [&] { return between(random, 1, 9999) / 10000.0; };
  switch (between(random, 0, 4)) {
    case 0:
      return detail::make_normalization({0.5, 0.5, 0.5}, {0.5, 0.5, 0.5});
    case 1:
      return detail::make_normalization({0.48145466, 0.4578275, 0.40821073}, {0.26862954, 0.26130258, 0.27577711});
    case 2:
      return detail::make_normalization({fraction(), fraction(), fraction()}, {fraction(), fraction(), fraction()});
    case 3:
      return detail::as_torchvision(detail::make_normalization({0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}), true);
    default:
      return detail::make_normalization({123.675, 0, -1}, {58.395, 1, -1e-3}, 1);
  }
}

void resize_floats_randomly(Canvas& canvas, Random& random) {
  const auto side = [&](int now) { return between(random, 0, 4) == 0 ? now : random_side(random); };
  const Size target{side(canvas.size.width), side(canvas.size.height)};
  const int kind = between(random, 0, 9);
  if (kind == 0) {
    detail::resize_at_once(canvas, target, detail::Arithmetic::scipy_zoom);
  } else if (kind < 6) {
    detail::resize_as_torch(canvas, target, {.filter = static_cast<Filter>(between(random, 0, 3))});
  } else {
    const auto filter = static_cast<Filter>(between(random, 2, 3));
    detail::resize_as_torch(canvas, target, {filter, false, kind == 6, between(random, 0, 1) == 0});
  }
}

Canvas random_float_canvas(std::optional<int> parent, Size size, bool reads_floats, DType dtype, Random& random) {
  Canvas canvas = detail::whole(parent, size);
  if (between(random, 0, 4) == 0) detail::crop(canvas, random_window(canvas.size, random));
  if (between(random, 0, 4) == 0) {
    add_random_inset(canvas, random);
    canvas.inset->skips_edge = between(random, 0, 1) == 0;  // NOLINT(bugprone-unchecked-optional-access)
  }
  detail::Floats floats;
  if (dtype != DType::u8 && between(random, 0, 3) > 0) {
    if (between(random, 0, 2) > 0) floats.before = random_normalization(random);
    floats.after = between(random, 0, 2) > 0 ? random_normalization(random) : detail::kUnchanged;
  } else if (!reads_floats && between(random, 0, 2) == 0) {
    canvas.floats = floats;
    detail::resize_at_once(canvas, {random_side(random), random_side(random)}, detail::Arithmetic::opencv);
    return canvas;
  }
  for (const detail::Axis axis : {detail::Axis::y, detail::Axis::x}) {
    if (between(random, 0, 5) == 0)
      floats.blurs.push_back({axis, between(random, 0, 9), between(random, 1, 30) / 10.0});
  }
  canvas.floats = floats;
  for (int resizes = std::array{0, 1, 1, 1, 1, 2}[between(random, 0, 5)]; resizes > 0; --resizes) {
    resize_floats_randomly(canvas, random);
  }
  if (between(random, 0, 4) == 0) detail::crop(canvas, random_window(canvas.size, random));
  return canvas;
}

/// Places a canvas, with fills around it, in a frame of patches whose digits nest in a random order.
/// Returns the frame's elements.
std::int64_t place_randomly(detail::ImageProgram& program, int canvas, std::int64_t offset, Random& random) {
  const Size size = program.canvases[canvas].size;
  const int inner = std::array{1, 7, 14, 16, 16, 32, 64, 400}[between(random, 0, 7)];
  const int middle = between(random, 1, 2);
  const int margin = std::array{0, 0, 0, 8, 3}[between(random, 0, 4)];
  const Size frame{detail::round_up(size.width + margin, inner * middle),
                   detail::round_up(size.height + margin, std::min(inner, 16) * middle)};
  detail::Destination to{.offset = offset,
                         .copies = between(random, 0, 3) == 0 ? 2 : 1,
                         .x = {.inner = inner, .middle = middle},
                         .y = {.inner = std::min(inner, 16), .middle = middle}};
  std::vector<std::pair<std::int64_t*, std::int64_t>> digits{{&to.x.inner_stride, to.x.inner},
                                                             {&to.y.inner_stride, to.y.inner},
                                                             {&to.copy_stride, to.copies},
                                                             {&to.channel_stride, 3},
                                                             {&to.x.middle_stride, middle},
                                                             {&to.y.middle_stride, middle},
                                                             {&to.x.outer_stride, frame.width / to.x.inner / middle},
                                                             {&to.y.outer_stride, frame.height / to.y.inner / middle}};
  if (between(random, 0, 4) == 0) std::rotate(digits.begin(), digits.begin() + 3, digits.begin() + 4);
  std::swap(digits[between(random, 1, 7)], digits[between(random, 1, 7)]);
  std::int64_t elements = 1;
  for (const auto& [stride, radix] : digits) *stride = std::exchange(elements, elements * radix);

  const Rect covered{margin, margin, size.width, size.height};
  program.placements.push_back({.canvas = canvas, .rect = covered, .destination = to});
  const int right = margin + size.width;
  const int bottom = margin + size.height;
  for (const Rect rect :
       {Rect{0, 0, frame.width, margin}, Rect{0, bottom, frame.width, frame.height - bottom},
        Rect{0, margin, margin, size.height}, Rect{right, margin, frame.width - right, size.height}}) {
    const std::array colour{between(random, 0, 255), between(random, 0, 255), between(random, 0, 255)};
    const auto fill = between(random, 0, 1) == 0 ? detail::Content::colour : detail::Content::zero;
    if (rect.width > 0 && rect.height > 0) program.placements.push_back({fill, 0, colour, rect, to});
  }
  return elements;
}

/// Some have a table that no formula gives, or padding that is not 0.0.
detail::Values random_values(DType dtype, Random& random) {
  const detail::Normalization normalization = random_normalization(random);
  const auto any_value = [&](int, int) { return static_cast<float>(between(random, -9999, 9999)) / 1000; };
  detail::Values values = between(random, 0, 3) == 0 ? detail::make_values(normalization, dtype, any_value)
                                                     : detail::make_values(normalization, dtype);
  if (dtype != DType::u8 && between(random, 0, 3) == 0) {
    for (std::uint32_t& bits : values.padding) bits = detail::float_to_bits(any_value(0, 0), dtype);
  }
  return values;
}

/// Sets the work's program and its bytes.
void add_random_program(detail::Work& work, Size source, bool with_floats, bool has_float_source, Random& random) {
  auto program = std::make_shared<detail::ImageProgram>(detail::ImageProgram{.has_float_source = has_float_source});
  std::int64_t elements = 0;
  for (int canvas = 0, canvases = between(random, 1, 3); canvas < canvases; ++canvas) {
    const int parent = between(random, -1, canvas - 1);
    const std::optional<int> from = parent < 0 ? detail::kSource : parent;
    const Size size = from ? program->canvases[parent].size : source;
    const bool reads_floats = from ? program->canvases[parent].floats.has_value() : has_float_source;
    program->canvases.push_back(reads_floats || (with_floats && between(random, 0, 3) > 0)
                                    ? random_float_canvas(from, size, reads_floats, work.values->dtype, random)
                                    : random_canvas(from, size, random));
    if (canvas + 1 == canvases || between(random, 0, 5) > 0) {
      elements += place_randomly(*program, canvas, elements, random);
    }
  }
  Canvas& first = program->canvases.front();
  const bool is_whole = Size{first.region.width, first.region.height} == source;
  if (first.floats && first.floats->after && is_whole && !has_float_source && between(random, 0, 2) == 0) {
    first.floats->before = detail::kUnchanged;
    first.floats->standardizes = static_cast<detail::SumOrder>(between(random, 0, 1));
  }
  program->key = detail::key_of(*program);
  work.program = std::move(program);
  work.bytes = elements * element_bytes(work.values->dtype);
}

}  // namespace

Batch random_batch(unsigned seed, bool with_floats) {
  Random random(seed);
  const auto dtype = static_cast<DType>(between(random, 0, 3));
  detail::PlanData plan{.recipe = Recipe::smolvlm(), .workload = {.dtype = dtype}};
  detail::Workload& workload = plan.workload;
  workload.has_float_sources = with_floats && between(random, 0, 3) == 0;
  std::vector<Image> images;
  for (int count = between(random, 1, 3); count > 0; --count) {
    workload.sources.push_back({random_side(random), random_side(random)});
    images.push_back((workload.has_float_sources ? random_float_image : random_image)(workload.sources.back(), random));
    plan.images.push_back({.source = workload.sources.back()});
  }
  std::size_t bytes = 0;
  for (int buffer = 0, buffers = between(random, 0, 3) == 0 ? 2 : 1; buffer < buffers; ++buffer) {
    const auto values = std::make_shared<detail::Values>(random_values(dtype, random));
    TensorInfo tensor{.dtype = dtype, .offset_bytes = bytes};
    for (int source = 0; source < std::ssize(images); ++source) {
      tensor.parts.push_back({.tile = {kMaxSide, kMaxSide}, .tiles = 1, .offset_bytes = tensor.bytes});
      // As with a clip's frames, a source may be dropped, or be run twice with one program.
      const int runs = source == 0 ? 1 : std::array{0, 1, 1, 1, 1, 2}[between(random, 0, 5)];
      detail::Work work{.source = source, .values = values, .buffer = buffer};
      add_random_program(work, workload.sources[source], with_floats, workload.has_float_sources, random);
      for (int run = 0; run < runs; ++run) {
        work.offset_bytes = std::exchange(tensor.bytes, tensor.bytes + work.bytes);
        workload.work.push_back(work);
      }
    }
    tensor.shape = {static_cast<std::int64_t>(tensor.bytes / element_bytes(dtype))};
    workload.buffers.push_back({tensor.offset_bytes, tensor.bytes});
    bytes += tensor.bytes;
    plan.tensors.push_back(std::move(tensor));
  }
  std::ranges::stable_sort(workload.work, {}, &detail::Work::source);
  return {Plan(std::move(plan)), std::move(images)};
}

}  // namespace tilefeed::test
