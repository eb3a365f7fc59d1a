#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "io/atomic_file.hpp"
#include "io/tensor_formats.hpp"
#include "tilefeed/plan.hpp"

namespace tilefeed::io {

/// Writes a plan's output to a tensor file piece by piece, so that it need never be in memory at once.
/// The file appears at `commit`, or not at all.
class TensorWriter {
 public:
  /// The extension of `path` gives the format.
  /// @throws std::invalid_argument if it names none, or one that cannot hold the plan's output.
  TensorWriter(const std::filesystem::path& path, const Plan& plan);

  /// The next bytes of `pixel_values`.
  void append(std::span<const std::byte> bytes);
  /// @throws std::logic_error unless exactly the plan's output has been appended.
  void commit();

 private:
  TensorWriter(const std::filesystem::path& path, Envelope envelope, std::size_t output_bytes);

  AtomicFile file_;
  std::vector<SideOutput> after_;
  std::size_t output_bytes_;
  std::size_t appended_bytes_ = 0;
};

}  // namespace tilefeed::io
