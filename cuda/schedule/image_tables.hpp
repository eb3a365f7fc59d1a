// Everything that the kernels read about one image size, as bytes that are valid at any device address.
#pragma once

#include <vector>

#include "cuda/schedule/chains.hpp"

namespace tilefeed::detail {

/// What the host needs to make a chain's Job.
struct ChainLaunch {
  ChainInput input;
  bool in_bricks = false;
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
};

/// With `shared_bytes` of 0, every chain is for the plain kernel.
ImageTables make_tables(const ImageProgram& program, int planes, int shared_bytes);

}  // namespace tilefeed::detail
