// The epilogue: rows of bytes or floats become output elements, written in the order in which they lie in memory.
#pragma once

#include <span>
#include <vector>

#include "cpu/kernels.hpp"

namespace tilefeed::detail::cpu {

/// The most rows in one call of `Writer::write`.
inline constexpr int kMaxWriteRows = 64;

/// A pointer to each row of each channel, at the placement's left edge.
using ChannelRows = std::array<std::array<const std::uint8_t*, kMaxWriteRows>, 3>;

struct Encoder {
  Formula formula = Formula::table;
  Encode encode = nullptr;
  Coefficients coefficients;
};

/// The fastest formula whose bits equal the channel's table for all 256 bytes. It points into `values`.
Encoder choose_encoder(const Kernels& kernels, const Values& values, int channel);

/// How many rows are best written together, starting at a multiple of that number: the height of a patch, or else 1.
int rows_per_block(const Destination& destination);

/// Writes one thread's share of the output.
class Writer {
 public:
  Writer(const Kernels& kernels, const Values& values, int channels, bool streaming);

  /// Writes the placement's rows [first, first + count) into `output`, which is its image's.
  void write(const Placement& placement, int first, int count, const ChannelRows& rows, std::byte* output);

  /// The same for rows of floats, which go through `normalization` and not through the table.
  void write_floats(const Placement& placement, const Normalization& normalization, int first, int count,
                    const ChannelRows& rows, std::byte* output);

  /// The same for a fill, with any number of rows.
  void fill(const Placement& placement, int first, int count, std::byte* output);

  /// Completes every store, so that other threads may read the output.
  void finish();

 private:
  void write_block(const Encoder& encoder, const Destination& to, std::span<const std::uint8_t* const> rows, int x,
                   int width, std::byte* corner);

  /// Whether a pixel's channels are neighbours in memory, and so are a row's pixels.
  [[nodiscard]] bool holds_pixels(const Destination& to) const;
  /// `write` for such pixels. `finish(channel, row, room)` returns a row's elements, which it may put in `room`.
  template <class Finish>
  void write_pixels(const Placement& placement, int first, int count, std::byte* output, const Finish& finish);

  /// Room for rows of `width` finished elements, `finished_pitch_` apart.
  std::byte* reserve_rows(int rows, int width);

  void write_positions(const Placement& placement, int first, int count, std::byte* output) const;

  /// Copies `count` finished elements to `to`, where they lie `stride` elements apart.
  void copy_run(const std::byte* elements, int count, std::byte* to, std::int64_t stride);

  /// Room for `bytes` that are meant for `to`. They are held back while runs follow each other in the output.
  std::uint8_t* stage(std::byte* to, std::int64_t bytes);
  void write_staged();

  /// Blocks up to this wide are gathered into one run, if their rows follow each other in the output.
  static constexpr int kMaxGatherWidth = 64;
  /// Finished runs up to this long are staged.
  static constexpr int kMaxShortRunBytes = 512;
  static constexpr std::int64_t kMaxStagedBytes = sizeof(float) * kMaxWriteRows * kMaxGatherWidth;

  LineBuffer buffer_;
  std::array<std::uint8_t, std::size_t{kMaxWriteRows} * kMaxGatherWidth + kLineBytes> gathered_{};
  std::array<std::uint8_t, kMaxStagedBytes + kLineBytes> staged_{};
  std::byte* staged_for_ = nullptr;
  std::int64_t staged_bytes_ = 0;
  std::array<Encoder, 3> encoders_;
  ValueTable padding_tables_{};
  std::array<Encoder, 3> padding_;
  Encode copy_;
  Join join_;
  std::vector<std::byte> finished_;
  std::int64_t finished_pitch_ = 0;
  DType dtype_;
  int channels_;
  std::int64_t element_bytes_;
};

}  // namespace tilefeed::detail::cpu
