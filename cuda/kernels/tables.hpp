// The plain data that the host hands to the kernels.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cuda/kernels/encoding.hpp"
#include "program/program.hpp"

namespace tilefeed::detail {

inline constexpr int kMaxPasses = 5;  ///< Two resizes, and the first pass of a third.
inline constexpr int kMaxSinks = 2;   ///< The output, and scratch for a later chain.
inline constexpr int kMaxJobs = 32;   ///< Keeps a Launch under the 4 KB of parameters that every GPU takes.

inline constexpr int kBrickThreads = 256;
inline constexpr int kBrickWarps = kBrickThreads / 32;
inline constexpr int kBricksPerSm = 3;  ///< While one block waits for memory or a barrier, the others compute.
inline constexpr int kPlainThreads = 256;
inline constexpr int kPlainRows = 16;  ///< The rows of one column that a thread of the plain kernel makes.

inline constexpr int kGroupOutputs = 16;  ///< Outputs that share a window of inputs.
inline constexpr int kSliceInputs = 32;   ///< Inputs that one mma weighs.
inline constexpr int kLimbs = 3;
inline constexpr int kSliceBytes = kLimbs * kGroupOutputs * kSliceInputs;
/// Before a group's slices comes one int for each lane: the offset of that lane's part of the window.
inline constexpr int kWindowBytes = 32 * 4;
inline constexpr int kWidestVector = 8;      ///< The most pixels that a thread emits at once.
inline constexpr int kInterleavedRun = 4;    ///< The pixels that three threads emit together, if channels come last.
inline constexpr int kMostBricks = 1 << 19;  ///< Limited because the kernel divides a brick's index in `float`.
inline constexpr int kBandRows = 16;         ///< The most rows that a warp emits at once.

/// How many slices of a group's weights fit in registers. A pass along y has fewer registers to spare.
TILEFEED_HOST_DEVICE constexpr int most_held_slices(Axis axis) { return axis == Axis::x ? 3 : 2; }

TILEFEED_HOST_DEVICE constexpr int fragment_bytes(int slices) { return kWindowBytes + slices * kSliceBytes; }

struct Range {
  int first = 0;
  int count = 0;
  [[nodiscard]] TILEFEED_HOST_DEVICE constexpr int end() const { return first + count; }
};

/// One row or column of bricks. Level 0 is what a brick loads, and level i what its i-th pass leaves.
struct Span {
  std::array<Range, kMaxPasses + 1> levels{};
  std::array<Range, kMaxSinks> owned{};       ///< What the brick writes to each sink; the rest of that level is halo.
  std::array<int, kMaxPasses> first_group{};  ///< For the passes along this axis.
};

/// The outputs from `first_output` weigh the inputs from `first_input`, which is at `window` in the brick.
struct Group {
  int window = 0;
  int first_input = 0;
  int first_output = 0;
};

/// A level in shared memory: columns of 16 bytes by all lines, a line being one row of one plane. `column_stride` is an
/// odd multiple of 16, so that a warp can walk along either axis with no bank conflict.
struct alignas(16) Buffer {
  int base = 0;
  int column_stride = 0;
  int plane_stride = 0;
  int line_blocks = 0;  ///< Runs of 16 lines.

  [[nodiscard]] TILEFEED_HOST_DEVICE constexpr int at(int x, int line) const {
    return base + (x >> 4) * column_stride + line * 16 + (x & 15);
  }
};

/// Offsets are in bytes from the Chain, except `fragments`, which is from Job::fragments.
struct alignas(16) PassTable {
  Axis axis = Axis::x;
  int slices = 0;
  int split_bits = 0;  ///< 2^split_bits warps share each group.
  int fragments = 0;
  int inputs = 0;
  int outputs = 0;
  int stride = 0;  ///< This, `begin` and `values` mean what they do in Weights.
  int group_count = 0;
  std::int64_t begin = 0;
  std::int64_t values = 0;
  std::int64_t groups = 0;
};

struct Sink {
  int level = 0;
  bool scratch = false;  ///< Scratch takes the bytes of each plane; the output takes the values of each channel.
  int x = 0;             ///< Where the level's first component goes in `to`.
  int y = 0;
  int patch_width = 0;       ///< Not 0 if each row of a narrow patch follows the one above in memory.
  int vector_bits = 0;       ///< Runs of 2^vector_bits columns are contiguous and aligned in `to`.
  bool interleaved = false;  ///< Those runs are of kInterleavedRun pixels, each with its three channels.
  Size size;
  /// From Job::fragments: the element offset of each row and of a band past the last, then of each run of columns.
  int offsets = 0;
  Destination to;

  [[nodiscard]] TILEFEED_HOST_DEVICE constexpr int row_entries() const { return size.height + kBandRows; }
  [[nodiscard]] TILEFEED_HOST_DEVICE constexpr int entries() const {
    return row_entries() + ceil_div(size.width, 1 << vector_bits);
  }
};

/// What the plain kernel needs to copy an inset.
struct InsetTable {
  Inset inset;
  Size region;
};

/// Passes that run in one kernel, and where their results go. In device memory it is followed by a Span for each
/// column of bricks, then one for each row.
struct Chain {
  int planes = 1;
  int pass_count = 0;
  int sink_count = 0;
  Size size;                          ///< The size of the last level.
  Content content = Content::canvas;  ///< A chain that fills reads nothing.
  std::array<int, 3> colour{};
  bool has_inset = false;  ///< An InsetTable then stands in place of the spans.
  std::array<Buffer, kMaxPasses + 1> levels{};
  std::array<PassTable, kMaxPasses> passes{};
  std::array<Sink, kMaxSinks> sinks{};
};

template <class T>
TILEFEED_HOST_DEVICE const T* table_at(const void* chain, std::int64_t offset) {
  return reinterpret_cast<const T*>(static_cast<const std::byte*>(chain) + offset);
}

/// The pixels that a chain reads. A kernel reads no byte outside [begin, end).
struct Source {
  const std::uint8_t* begin = nullptr;
  const std::uint8_t* end = nullptr;
  std::int64_t plane_stride = 0;  ///< 1 if the planes are interleaved.
  std::int64_t row_stride = 0;
  std::uint8_t pixel_bytes = 1;
  bool blue_first = false;
  bool padded = false;  ///< Every row starts and ends at a multiple of 16 bytes.
};

/// The kernels that take a Launch, in the order in which those of one wave are queued.
enum class Kernel { plain, bricks, plain_floats, float_bricks, sums };

/// One chain of one image.
struct Job {
  const Chain* chain = nullptr;  ///< The kernels for floats find a FloatChain here, and that for sums a SumStage.
  const std::byte* fragments = nullptr;
  Source source;
  std::byte* output = nullptr;
  std::byte* scratch = nullptr;
  int brick_columns = 0;
  int vector = 1;  ///< Elements that the output takes in one aligned store.
};

struct Launch {
  Encoding encoding;
  int job_count = 0;
  std::array<int, kMaxJobs + 1> first_block{};  ///< Each job's first block, and then the end of the last job.
  std::array<Job, kMaxJobs> jobs{};

  /// Finds the job that a block belongs to, by binary search.
  [[nodiscard]] TILEFEED_HOST_DEVICE int job_of(int block) const {
    int job = 0;
    for (int jump = kMaxJobs / 2; jump > 0; jump /= 2) {
      if (job + jump < job_count && first_block[job + jump] <= block) job += jump;
    }
    return job;
  }
};
static_assert(sizeof(Launch) <= 4096);

}  // namespace tilefeed::detail
