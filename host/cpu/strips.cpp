// Computes the next strip of a pipeline's stage.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "cpu/pipeline.hpp"

namespace tilefeed::detail::cpu {
namespace {

/// The most rows in a strip, which is the lanes of the widest vector.
constexpr std::size_t kMaxStripRows = kLineBytes;

/// Whether the output equals its inputs whenever those are all equal. Rounded weights need not add up to exactly one.
bool keeps_a_flat_value(const Weights& weights, int output) {
  const std::int32_t* const taps = weights.taps(output);
  const std::int64_t sum = std::accumulate(taps, taps + weights.stride, std::int64_t{0});
  return (255 * sum + (1 << (kWeightBits - 1))) >> kWeightBits == 255;  // The largest value has the largest error.
}

}  // namespace

void Pipeline::read_row(const PixelLayout& source, const std::uint8_t* row) {
  Stage& stage = stages_[0];
  RowRing& ring = stage.ring;
  const std::size_t bytes = static_cast<std::size_t>(stage.size.width) * stage.component_bytes;
  std::array<std::uint8_t*, 3> planes{};
  for (int plane = 0; plane < 3; ++plane) planes[plane] = ring.room(std::min(plane, source.planes - 1));
  if (source.pixel_stride == stage.component_bytes) {
    for (int plane = 0; plane < source.planes; ++plane)
      std::memcpy(planes[plane], row + plane * source.plane_stride, bytes);
  } else if (source.is_float) {
    best_float_kernels().split(row, stage.size.width, planes);
  } else if (source.plane_stride > 0) {
    kernels_.split(row, source.pixel_stride, stage.size.width, planes);
  } else {
    kernels_.split(row - 2, source.pixel_stride, stage.size.width, {planes[2], planes[1], planes[0]});
  }

  // In a photo, each comparison ends within its first bytes.
  const auto equal = [&](const std::uint8_t* a, const std::uint8_t* b) {
    return a == b || std::memcmp(a, b, bytes) == 0;
  };
  const bool is_gray = equal(planes[0], planes[1]) && equal(planes[0], planes[2]);
  const int above = ring.end() - 1;
  const auto repeats = [&](int plane) { return equal(planes[plane], ring.row(above, plane)); };
  if (!ring.is_empty() && is_gray == ring.are_gray(above, above + 1) && repeats(0) &&
      (is_gray || (repeats(1) && repeats(2)))) {
    ring.repeat();
  } else {
    ring.add(is_gray);
  }
}

void Pipeline::read_strip(const PixelLayout& source) {
  const Stage& stage = stages_[0];
  const int end = std::min(stage.ring.end() + stage.strip_rows, stage.wanted.end);
  for (int y = stage.ring.end(); y < end; ++y) read_row(source, source.first + y * source.row_stride);

  const int rows = std::min(stage.strip_rows, stage.wanted.end - end - 1);
  const std::int64_t row_bytes = std::int64_t{stage.size.width} * source.pixel_stride;
  const bool dense = source.row_stride > 0 && source.row_stride < 2 * row_bytes;
  upcoming_ = {};
  if (dense && rows > 0)
    upcoming_ = {source.first + end * source.row_stride, static_cast<std::size_t>(rows * source.row_stride)};
}

bool Pipeline::repeats(const Stage& stage, int y) const {
  const RowRing& input = stages_[stage.input.stage].ring;
  if (stage.inset) return stage.inset->repeats(y, input, stage.input.y);
  const auto [first, end] = stage.inputs_of(y - 1, y + 1);
  if (!input.are_equal(stage.input.y + first, stage.input.y + end)) return false;
  if (stage.is_row_wise()) return true;
  // Sums of floats round differently from row to row.
  return !stage.floats && keeps_a_flat_value(*stage.table.weights, y - 1) &&
         keeps_a_flat_value(*stage.table.weights, y);
}

void Pipeline::add_row(Stage& stage) {
  const int y = stage.ring.end();
  if (!stage.ring.is_empty() && repeats(stage, y)) return stage.ring.repeat();
  const auto [first, end] = stage.inputs_of(y, y + 1);
  const RowRing& input = stages_[stage.input.stage].ring;
  stage.ring.add(/*is_gray=*/stage.keeps_gray && input.are_gray(stage.input.y + first, stage.input.y + end));
}

bool Pipeline::compute_strip(Stage& stage) {
  const int first = stage.ring.end();
  const int available = stages_[stage.input.stage].ring.end() - stage.input.y;
  int end = std::min(first + stage.strip_rows, stage.wanted.end);
  if (stage.is_row_wise() && !stage.floats) end = std::min(end, available);
  if (end <= first || stage.inputs_of(first, end).second > available) return false;

  while (stage.ring.end() < end) add_row(stage);
  if (stage.is_row_wise()) {
    const int together = stage.keeps_gray ? planes_ : 1;  // Rows of all planes then fill the kernel's lanes.
    for (int plane = 0; plane < planes_; plane += together)
      compute_row_wise(stage, {first, end}, plane, plane + together);
    return true;
  }
  for (int plane = 0; plane < planes_; ++plane) {
    for (int y = first; y < end; ++y) {
      const int run_first = y;
      while (y < end && stage.ring.is_original(y, plane)) ++y;
      if (y > run_first) compute_run(stage, {run_first, y}, plane);
    }
  }
  return true;
}

void Pipeline::compute_row_wise(const Stage& stage, Rows rows, int first_plane, int end_plane) {
  std::array<const std::uint8_t*, 3 * kMaxStripRows> in{};
  std::array<std::uint8_t*, 3 * kMaxStripRows> out{};
  int count = 0;
  for (int plane = first_plane; plane < end_plane; ++plane) {
    for (int y = rows.first; y < rows.end; ++y) {
      if (!stage.ring.is_original(y, plane)) continue;
      find_rows(stage.input, plane, y, std::span(&in[count], 1));
      out[count++] = stage.ring.row(y, plane);
    }
  }
  for (int done = 0; done < count; done += stage.strip_rows) {
    const int job_rows = std::min(stage.strip_rows, count - done);
    if (stage.floats) {
      stage.floats->compute({first_plane, 0, &in[done], std::span(&out[done], job_rows), scratch_.get()});
      continue;
    }
    const auto upcoming = upcoming_.first(upcoming_.size() / ceil_div(count - done, stage.strip_rows));
    upcoming_ = upcoming_.subspan(upcoming.size());
    const Resample resample = stage.table.method == Method::plain ? resample_horizontally_plainly : kernels_.horizontal;
    resample({&stage.table, &in[done], &out[done], 0, job_rows, stage.size.width, scratch_.get(), upcoming});
  }
}

void Pipeline::compute_run(const Stage& stage, Rows rows, int plane) {
  const auto [input_first, input_end] = stage.inputs_of(rows.first, rows.end);
  find_rows(stage.input, plane, input_first, std::span(input_rows_).first(input_end - input_first));
  std::array<std::uint8_t*, kMaxStripRows> pointers{};
  const auto out = std::span(pointers).first(rows.end - rows.first);
  find_rows({.stage = static_cast<int>(&stage - stages_.data())}, plane, rows.first, out);

  if (stage.floats) {
    stage.floats->compute({plane, rows.first, input_rows_.data(), out, scratch_.get()});
  } else if (stage.inset && stage.component_bytes == 1) {
    stage.inset->copy<std::uint8_t>(plane, rows.first, input_rows_.data(), out);
  } else if (stage.inset) {
    stage.inset->copy<float>(plane, rows.first, reinterpret_cast<const float* const*>(input_rows_.data()),
                             {reinterpret_cast<float* const*>(out.data()), out.size()});
  } else {
    const Resample resample = stage.table.method == Method::plain ? resample_vertically_plainly : kernels_.vertical;
    resample({&stage.table, input_rows_.data(), out.data(), rows.first, rows.end - rows.first, stage.size.width,
              scratch_.get()});
  }
}

}  // namespace tilefeed::detail::cpu
