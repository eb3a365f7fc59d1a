#include "cpu/pipeline.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>

#include "program/inset.hpp"

namespace tilefeed::detail::cpu {

Pipeline::Pipeline(const Kernels& kernels, const ImageProgram& program, Size source, int planes)
    : kernels_(kernels), planes_(planes_computed(program, planes)) {
  stages_.push_back(
      {.size = source, .strip_rows = kernels.strip_rows, .component_bytes = program.has_float_source ? 4 : 1});
  std::vector<View> canvases;
  for (const Canvas& canvas : program.canvases) {
    canvases.push_back(add_canvas(canvas.parent ? canvases[*canvas.parent] : View{}, canvas));
  }
  for (const Placement& placement : program.placements) {
    if (placement.content != Content::canvas) {
      fills_.push_back(&placement);
      continue;
    }
    const Canvas& canvas = program.canvases[placement.canvas];
    const std::optional<Normalization> after = canvas.floats ? canvas.floats->after : std::nullopt;
    View view = canvases[placement.canvas];
    if (canvas.floats && !after) view = add_stage(view, rounding_stage(canvas.size));
    sinks_.push_back({.placement = &placement, .input = view, .after = after});
    int& held = stages_[view.stage].held_rows;
    held = std::max(held, rows_per_block(placement.destination) - 1);
  }
  allocate();
}

Pipeline::View Pipeline::add_canvas(View parent, const Canvas& canvas) {
  View view{parent.stage, parent.x + canvas.region.x, parent.y + canvas.region.y};
  Size size{canvas.region.width, canvas.region.height};
  if (canvas.inset) {
    view = add_stage(view, size, *canvas.inset);
    size = stages_.back().size;
  }
  if (canvas.floats) {
    const bool reads_floats = stages_[view.stage].component_bytes != 1;
    for (FloatStage& stage : float_stages(kernels_, *canvas.floats, canvas.passes, size, reads_floats)) {
      view = add_stage(view, std::move(stage));
    }
    return view;
  }
  for (const Pass& pass : canvas.passes) {
    view = add_stage(view, size, pass);
    size = stages_.back().size;
  }
  return view;
}

Pipeline::View Pipeline::add_stage(View input, Size input_size, const Pass& pass) {
  Stage& parent = stages_[input.stage];
  Stage stage{.size = input_size,
              .input = input,
              .axis = pass.axis,
              .table = make_pass_table(pass, kernels_.method, kernels_.strip_rows),
              .strip_rows = kernels_.strip_rows,
              .y_scale = parent.y_scale,
              .y_shift = parent.y_shift - input.y};
  if (pass.axis == Axis::x) {
    stage.size.width = pass.count;
  } else {
    stage.size.height = pass.count;
    const double zoom = static_cast<double>(pass.out) / pass.in;
    stage.y_scale *= zoom;
    stage.y_shift = stage.y_shift * zoom - pass.first;
    const Weights& weights = *stage.table.weights;
    stage.strip_rows = stage.table.strip_rows;
    parent.held_rows = std::max(parent.held_rows, widest_span(weights, stage.strip_rows));
  }
  stages_.push_back(std::move(stage));
  return {.stage = static_cast<int>(stages_.size()) - 1};
}

Pipeline::View Pipeline::add_stage(View input, Size input_size, const Inset& inset) {
  Stage& parent = stages_[input.stage];
  const double zoom = inset.turned ? static_cast<double>(input_size.width) / input_size.height : 1;
  Stage stage{.size = {inset.window.width, inset.window.height},
              .input = input,
              .strip_rows = kernels_.strip_rows,
              .y_scale = parent.y_scale * zoom,
              .y_shift = (parent.y_shift - input.y) * zoom - inset.window.y,
              .component_bytes = parent.component_bytes,
              .inset = InsetRows(inset, input_size)};
  parent.held_rows = std::max(parent.held_rows, stage.inset->most_inputs(stage.strip_rows));
  stages_.push_back(std::move(stage));
  return {.stage = static_cast<int>(stages_.size()) - 1};
}

Pipeline::View Pipeline::add_stage(View input, FloatStage floats) {
  Stage& parent = stages_[input.stage];
  parent.held_rows = std::max(parent.held_rows, floats.most_inputs());
  Stage stage{.size = floats.size,
              .input = input,
              .strip_rows = kFloatRows,
              .y_scale = parent.y_scale * floats.y_scale,
              .y_shift = (parent.y_shift - input.y) * floats.y_scale + floats.y_shift,
              .component_bytes = floats.holds_floats ? 4 : 1,
              .floats = std::move(floats)};
  stages_.push_back(std::move(stage));
  return {.stage = static_cast<int>(stages_.size()) - 1};
}

std::pair<int, int> Pipeline::Stage::inputs_of(int first, int end) const {
  if (inset) return inset->inputs_of(first, end);
  if (floats) return floats->inputs_of(first, end);
  return axis == Axis::x ? std::pair{first, end} : std::pair{table.weights->begin[first], table.weights->end[end - 1]};
}

void Pipeline::allocate() {
  for (const Stage& stage : stages_) {
    scratch_bytes_ = std::max(scratch_bytes_, stage.floats ? stage.floats->scratch_bytes : stage.table.scratch_bytes);
  }
  for (Stage& stage : stages_) {
    stage.capacity_rows = std::min(stage.strip_rows + stage.held_rows, stage.size.height);
    // An odd number of cache lines spreads a column of a strip over all the cache's sets.
    stage.pitch_bytes =
        static_cast<std::size_t>(ceil_div(stage.size.width * stage.component_bytes, kLineBytes) | 1) * kLineBytes;
    stage.offset_bytes = scratch_bytes_;
    scratch_bytes_ += stage.pitch_bytes * stage.capacity_rows * planes_;
    input_rows_.resize(std::max<std::size_t>(input_rows_.size(), stage.capacity_rows));
  }
  scratch_bytes_ += kMaxSimdTaps + 2 * kLineBytes;  // Taps without weight may lie beyond the last row.
  scratch_ = hwy::AllocateAligned<std::uint8_t>(scratch_bytes_);
  if (!scratch_) throw std::bad_alloc();
}

template <class Pointer>
void Pipeline::find_rows(View view, int plane, int y, std::span<Pointer> rows) const {
  const Stage& stage = stages_[view.stage];
  const int left = view.x * stage.component_bytes;
  std::uint8_t* const top = &scratch_[stage.offset_bytes + stage.pitch_bytes * stage.capacity_rows * plane + left];
  int slot = (view.y + y) % stage.capacity_rows;
  for (Pointer& row : rows) {
    row = top + slot * stage.pitch_bytes;
    if (++slot == stage.capacity_rows) slot = 0;
  }
}

// Every canvas is cut at the same height of the source, so that a band's canvases share their input rows.
void Pipeline::assign_rows(Band band) {
  double top = std::numeric_limits<double>::max();
  double bottom = 0;
  for (const Sink& sink : sinks_) {
    const Stage& stage = stages_[sink.input.stage];
    top = std::min(top, (sink.input.y - stage.y_shift) / stage.y_scale);
    bottom = std::max(bottom, (sink.input.y + sink.placement->rect.height - stage.y_shift) / stage.y_scale);
  }
  for (Stage& stage : stages_) stage.rows = {.next = stage.size.height, .end = 0};
  const auto require = [&](View view, int first, int end) {
    Progress& rows = stages_[view.stage].rows;
    rows = {std::min(rows.next, view.y + first), std::max(rows.end, view.y + end)};
  };
  for (Sink& sink : sinks_) {
    const Stage& stage = stages_[sink.input.stage];
    const int height = sink.placement->rect.height;
    const auto cut = [&](int index) {
      if (index == 0 || index == band.count) return index == 0 ? 0 : height;
      const double y = (top + (bottom - top) * index / band.count) * stage.y_scale + stage.y_shift - sink.input.y;
      return static_cast<int>(std::clamp<double>(y, 0, height));
    };
    sink.rows = {cut(band.index), cut(band.index + 1)};
    if (sink.rows.next < sink.rows.end) require(sink.input, sink.rows.next, sink.rows.end);
  }
  for (std::size_t i = stages_.size() - 1; i > 0; --i) {
    const Stage& stage = stages_[i];
    const auto [first, end] = stage.rows;
    if (first >= end) continue;
    const auto [input_first, input_end] = stage.inputs_of(first, end);
    require(stage.input, input_first, input_end);
  }
}

void Pipeline::read_strip(const PixelLayout& source) {
  Stage& stage = stages_[0];
  const int end = std::min(stage.rows.next + stage.strip_rows, stage.rows.end);
  const std::int64_t row_bytes = std::int64_t{stage.size.width} * source.pixel_stride;
  for (int& y = stage.rows.next; y < end; ++y) {
    const std::uint8_t* row = source.first + y * source.row_stride;
    std::array<std::uint8_t*, 3> planes{};
    for (int plane = 0; plane < planes_; ++plane) find_rows({}, plane, y, std::span(&planes[plane], 1));
    if (source.pixel_stride == stage.component_bytes) {
      for (int plane = 0; plane < planes_; ++plane) {
        std::memcpy(planes[plane], row + std::min(plane, source.planes - 1) * source.plane_stride, row_bytes);
      }
    } else if (source.is_float) {
      best_float_kernels().split(row, stage.size.width, planes);
    } else if (source.plane_stride > 0) {
      kernels_.split(row, source.pixel_stride, stage.size.width, planes);
    } else {
      kernels_.split(row - 2, source.pixel_stride, stage.size.width, {planes[2], planes[1], planes[0]});
    }
  }
  const int rows = std::min(stage.strip_rows, stage.rows.end - end - 1);
  const bool dense = source.row_stride > 0 && source.row_stride < 2 * row_bytes;
  upcoming_ = {};
  if (dense && rows > 0)
    upcoming_ = {source.first + end * source.row_stride, static_cast<std::size_t>(rows * source.row_stride)};
}

bool Pipeline::compute_strip(Stage& stage) {
  const int first = stage.rows.next;
  const int available = stages_[stage.input.stage].rows.next - stage.input.y;
  int end = std::min(first + stage.strip_rows, stage.rows.end);
  if (!stage.inset && !stage.floats && stage.axis == Axis::x) end = std::min(end, available);
  if (end <= first) return false;
  const auto [input_first, input_end] = stage.inputs_of(first, end);
  if (input_end > available) return false;

  const View self{.stage = static_cast<int>(&stage - stages_.data())};
  std::array<std::uint8_t*, kLineBytes> rows{};
  const auto out = std::span(rows).first(end - first);
  for (int plane = 0; plane < planes_; ++plane) {
    find_rows(stage.input, plane, input_first, std::span(input_rows_).first(input_end - input_first));
    find_rows(self, plane, first, out);
    compute_plane(stage, plane, first, out);
  }
  stage.rows.next = end;
  return true;
}

void Pipeline::compute_plane(const Stage& stage, int plane, int first, std::span<std::uint8_t* const> out) {
  if (stage.floats) {
    stage.floats->compute({plane, first, input_rows_.data(), out, scratch_.get()});
  } else if (stage.inset && stage.component_bytes == 1) {
    stage.inset->copy(plane, first, input_rows_.data(), out);
  } else if (stage.inset) {
    stage.inset->copy<float>(plane, first, reinterpret_cast<const float* const*>(input_rows_.data()),
                             {reinterpret_cast<float* const*>(out.data()), out.size()});
  } else {
    const bool horizontal = stage.axis == Axis::x;
    const Resample resample = stage.table.method != Method::plain
                                  ? (horizontal ? kernels_.horizontal : kernels_.vertical)
                                  : (horizontal ? resample_horizontally_plainly : resample_vertically_plainly);
    const auto upcoming = upcoming_.first(horizontal ? upcoming_.size() / (planes_ - plane) : 0);
    upcoming_ = upcoming_.subspan(upcoming.size());
    resample({&stage.table, input_rows_.data(), out.data(), first, static_cast<int>(out.size()), stage.size.width,
              scratch_.get(), upcoming});
  }
}

void Pipeline::write_rows(Sink& sink, Writer& writer, std::byte* output) {
  const Placement& placement = *sink.placement;
  const int available = stages_[sink.input.stage].rows.next - sink.input.y;
  while (sink.rows.next < std::min(sink.rows.end, available)) {
    const int first = sink.rows.next;
    int end = std::min({first + kMaxWriteRows, sink.rows.end, available});
    if (end < sink.rows.end) end -= (placement.rect.y + end) % rows_per_block(placement.destination);
    if (end <= first) return;
    ChannelRows rows{};
    for (int channel = 0; channel < 3; ++channel) {
      find_rows(sink.input, std::min(channel, planes_ - 1), first, std::span(rows[channel]).first(end - first));
    }
    if (sink.after) {
      writer.write_floats(placement, *sink.after, first, end - first, rows, output);
    } else {
      writer.write(placement, first, end - first, rows, output);
    }
    sink.rows.next = end;
  }
}

void Pipeline::drain(int stage, Writer& writer, std::byte* output) {
  for (Sink& sink : sinks_) {
    if (sink.input.stage == stage) write_rows(sink, writer, output);
  }
  for (int child = stage + 1; child < static_cast<int>(stages_.size()); ++child) {
    if (stages_[child].input.stage != stage) continue;
    while (compute_strip(stages_[child])) drain(child, writer, output);
  }
}

void Pipeline::run(const PixelLayout& source, Band band, Writer& writer, std::byte* output) {
  assign_rows(band);
  while (stages_[0].rows.next < stages_[0].rows.end) {
    read_strip(source);
    drain(0, writer, output);
  }
  for (const Placement* fill : fills_) {
    const auto cut = [&](int index) { return static_cast<int>(std::int64_t{fill->rect.height} * index / band.count); };
    writer.fill(*fill, cut(band.index), cut(band.index + 1) - cut(band.index), output);
  }
}

}  // namespace tilefeed::detail::cpu
