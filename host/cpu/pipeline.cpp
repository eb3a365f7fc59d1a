#include "cpu/pipeline.hpp"

#include <algorithm>

namespace tilefeed::detail::cpu {

void Pipeline::write_rows(Sink& sink, Writer& writer, std::byte* output) {
  const Placement& placement = *sink.placement;
  const int available = stages_[sink.input.stage].ring.end() - sink.input.y;
  while (sink.unwritten.first < std::min(sink.unwritten.end, available)) {
    const int first = sink.unwritten.first;
    int end = std::min({first + kMaxWriteRows, sink.unwritten.end, available});
    if (end < sink.unwritten.end) end -= (placement.rect.y + end) % rows_per_block(placement.destination);
    if (end <= first) return;
    ChannelRows rows{};
    for (int channel = 0; channel < 3; ++channel) {
      find_rows(sink.input, channel, first, std::span(rows[channel]).first(end - first));
    }
    if (sink.after) {
      writer.write_floats(placement, *sink.after, first, end - first, rows, output);
    } else {
      writer.write(placement, first, end - first, rows, output);
    }
    sink.unwritten.first = end;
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
  while (stages_[0].ring.end() < stages_[0].wanted.end) {
    read_strip(source);
    drain(0, writer, output);
  }
  for (const Placement* fill : fills_) {
    const auto cut = [&](int index) { return static_cast<int>(std::int64_t{fill->rect.height} * index / band.count); };
    writer.fill(*fill, cut(band.index), cut(band.index + 1) - cut(band.index), output);
  }
}

}  // namespace tilefeed::detail::cpu
