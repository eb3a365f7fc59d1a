// What the schedule knows of a GPU. No figure here changes a bit of the output.
#pragma once

namespace tilefeed::detail {

/// As CUDA's device attributes give them.
struct DeviceFacts {
  int compute_capability = 0;  ///< 10 * major + minor.
  int sms = 0;
  int clock_khz = 0;
  int memory_clock_khz = 0;
  int memory_bus_bits = 0;
  int shared_bytes_per_sm = 0;
  int shared_bytes_of_a_block = 0;  ///< What a block of the brick kernel takes besides its buffers.
};

/// A cost is the number of warp instructions that the GPU could issue in the same time.
struct Machine {
  int shared_bytes = 0;  ///< For one brick's buffers. With 0, every chain is for the plain kernels.
  int sms = 1;
  double byte_cost = 0;  ///< Moving one byte to or from DRAM.
  double mma_cost = 0;   ///< One `mma.m16n8k32` of bytes.
};

Machine machine_of(const DeviceFacts& device);

}  // namespace tilefeed::detail
