// All that a back end sees of a plan. It has no family, no frame and no name in it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "program/program.hpp"
#include "program/strided.hpp"

namespace tilefeed::detail {

/// One program, run on one source image, into one range of one buffer. Ranges may interleave, as frames in a patch do.
struct Work {
  int source = 0;
  std::shared_ptr<const ImageProgram> program;  ///< Images of equal size share one.
  std::shared_ptr<const Values> values;
  int buffer = 0;
  std::size_t offset_bytes = 0;  ///< From the start of the buffer.
  std::size_t bytes = 0;
};

/// Where a buffer lies when the caller gives one block of memory for all of them.
struct BufferRange {
  std::size_t offset_bytes = 0;
  std::size_t bytes = 0;
};

struct Workload {
  DType dtype = DType::f32;
  int channels = 3;                ///< Of the output. A gray image fills all three, and 1 takes only gray images.
  Alpha blend = Alpha::blend;      ///< How a pixel format that asks for it is blended onto white.
  bool refuses_blend = false;      ///< The model has another background, so white would give other values.
  bool has_float_sources = false;  ///< Every image holds float32, and none holds bytes.
  std::vector<Size> sources;
  std::vector<BufferRange> buffers;
  /// In the order of the sources. A source may have several pieces of work, or none, and is then never read.
  std::vector<Work> work;

  [[nodiscard]] std::size_t output_bytes() const { return buffers.back().offset_bytes + buffers.back().bytes; }
  [[nodiscard]] bool is_first_of_its_source(std::size_t index) const {
    return index == 0 || work[index - 1].source != work[index].source;
  }
};

/// The caller's memory for each of a workload's buffers.
using Buffers = std::span<const std::span<std::byte>>;

inline std::byte* destination_of(const Work& work, Buffers buffers) {
  return buffers[work.buffer].data() + work.offset_bytes;
}

}  // namespace tilefeed::detail
