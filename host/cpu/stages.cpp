// Makes a pipeline's stages, and finds the rows of each that a band needs.
#include <algorithm>
#include <limits>
#include <new>

#include "cpu/pipeline.hpp"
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
              .keeps_gray = keeps_gray(inset),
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
              .keeps_gray = floats.keeps_gray,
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
    const int capacity = std::min(stage.strip_rows + stage.held_rows, stage.size.height);
    // An odd number of cache lines spreads a column of a strip over all the cache's sets.
    const std::size_t lines = ceil_div(stage.size.width * stage.component_bytes, kLineBytes) | 1;
    stage.ring = RowRing(capacity, lines * kLineBytes);
    stage.offset_bytes = scratch_bytes_;
    scratch_bytes_ += stage.ring.plane_bytes() * planes_;
    input_rows_.resize(std::max<std::size_t>(input_rows_.size(), capacity));
  }
  scratch_bytes_ += kMaxSimdTaps + 2 * kLineBytes;  // Taps without weight may lie beyond the last row.
  scratch_ = hwy::AllocateAligned<std::uint8_t>(scratch_bytes_);
  if (!scratch_) throw std::bad_alloc();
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
  for (Stage& stage : stages_) stage.wanted = {.first = stage.size.height, .end = 0};
  const auto require = [&](View view, int first, int end) {
    Rows& rows = stages_[view.stage].wanted;
    rows = {std::min(rows.first, view.y + first), std::max(rows.end, view.y + end)};
  };
  for (Sink& sink : sinks_) {
    const Stage& stage = stages_[sink.input.stage];
    const int height = sink.placement->rect.height;
    const auto cut = [&](int index) {
      if (index == 0 || index == band.count) return index == 0 ? 0 : height;
      const double y = (top + (bottom - top) * index / band.count) * stage.y_scale + stage.y_shift - sink.input.y;
      return static_cast<int>(std::clamp<double>(y, 0, height));
    };
    const auto [first, end] = sink.unwritten = {cut(band.index), cut(band.index + 1)};
    if (first < end) require(sink.input, first, end);
  }
  for (std::size_t i = stages_.size() - 1; i > 0; --i) {
    const Stage& stage = stages_[i];
    const auto [first, end] = stage.wanted;
    if (first >= end) continue;
    const auto [input_first, input_end] = stage.inputs_of(first, end);
    require(stage.input, input_first, input_end);
  }
  for (Stage& stage : stages_) stage.ring.restart(&scratch_[stage.offset_bytes], stage.wanted.first);
}

}  // namespace tilefeed::detail::cpu
