// The benchmark's rows. Google Benchmark selects, repeats and saves them; each row takes its own timings.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "bench/gpu/device.hpp"

namespace tilefeed::bench {

/// What a row found. Times are per page, and absent if the device is not timed.
struct Figures {
  std::optional<double> microseconds;
  std::optional<double> copy_microseconds;
  std::optional<double> copy_bytes;       ///< What that copy moves.
  std::optional<std::uint64_t> checksum;  ///< The checksum of the first page's output.
  std::string note;
};

/// A row that throws is reported, and the others go on.
void add_row(const std::string& name, const std::function<Figures()>& measure);

/// Device time beside a copy, for every workload, dtype, layout and batch size.
void add_workload_rows(Device& device);
/// The same for a frame of a clip.
void add_clip_rows(Device& device);
/// What a call costs besides its kernels: host time, uploads, scratch and launches.
void add_call_rows(Device& device);

/// Runs and prints the rows that the flags select. False if one failed or there was none.
bool run_rows(const Device& device);

}  // namespace tilefeed::bench
