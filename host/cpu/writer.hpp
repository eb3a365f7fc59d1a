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
  /// Writes `width` such pixels. `element_at(channel, x, element_bytes)` points to a finished element.
  template <class ElementAt>
  void write_joined(std::byte* to, int width, const ElementAt& element_at);

  void write_positions(const Placement& placement, int first, int count, std::byte* output) const;

  /// Copies `count` finished elements to `to`, where they lie `stride` elements apart.
  void copy_run(const std::byte* elements, int count, std::byte* to, std::int64_t stride);

  /// Room for `bytes` that are meant for `to`. They are held back while runs follow each other in the output.
  std::uint8_t* stage(std::byte* to, std::int64_t bytes);
  void write_staged();

  /// One run of pixels whose channels come last.
  void write_pixels(const std::array<Encoder, 3>& encoders, std::array<const std::uint8_t*, 3> planes, int width,
                    std::byte* to);

  /// Blocks up to this wide are gathered into one run, if their rows follow each other in the output.
  static constexpr int kMaxGatherWidth = 64;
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
  Join join_ = nullptr;              // Null unless one encoder serves all three channels.
  std::vector<std::byte> finished_;  // What a block's rows of floats have become.
  DType dtype_;
  int channels_;
  std::int64_t element_bytes_;
};

}  // namespace tilefeed::detail::cpu
