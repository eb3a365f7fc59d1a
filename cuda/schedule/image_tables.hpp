// Everything that the kernels read about one image size, as bytes that are valid at any device address.
#pragma once

#include <span>
#include <vector>

#include "cuda/schedule/chains.hpp"

namespace tilefeed::detail {

/// What the host needs to make a chain's Job.
struct ChainLaunch {
  ChainInput input;
  Kernel kernel = Kernel::plain;
  int pass_count = 0;
  int sink_count = 0;
  int brick_columns = 0;
  int blocks = 0;
  int shared_bytes = 0;
  int vector = 1;                 ///< The widest store that the destination's strides allow.
  std::int64_t chain_offset = 0;  ///< In ImageTables::bytes.
};

struct ImageTables {
  std::vector<ChainLaunch> chains;
  std::vector<std::byte> bytes;
  /// The size of the fragments. The device makes them from the weights, which are a fifth as large.
  std::int64_t fragment_bytes = 0;
  std::int64_t scratch_bytes = 0;

  /// Adds to `bytes`, and returns where the items start.
  template <class T>
  std::int64_t append(std::span<const T> items) {
    const std::size_t offset = round_up(bytes.size(), alignof(T));
    bytes.resize(offset);
    const auto added = std::as_bytes(items);
    bytes.insert(bytes.end(), added.begin(), added.end());
    return static_cast<std::int64_t>(offset);
  }
  /// Ends a chain's tables, so that the next starts aligned.
  void end_chain() { bytes.resize(round_up<std::size_t>(bytes.size(), 256)); }
};

/// `blocks`, which are those of a chain whose results have `size`.
/// @throws std::invalid_argument if a launch of such chains would have too many.
int checked_blocks(std::int64_t blocks, Size size);

ImageTables make_tables(const ImageProgram& program, int planes, const Machine& machine);

}  // namespace tilefeed::detail
