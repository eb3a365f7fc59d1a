#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "io/atomic_file.hpp"
#include "io/tensor_formats.hpp"
#include "tilefeed/plan.hpp"

namespace tilefeed::io {

/// Describes everything in a tensor file except the plan's output.
class TensorFile {
 public:
  /// The extension of `path` gives the format. `record` is a JSON object that says what the tensor was made from: the
  /// metadata of a .safetensors file, and the content of PATH.json beside a .npy file.
  /// @throws std::invalid_argument if the extension names no format, or one that cannot hold the plan's output.
  TensorFile(std::filesystem::path path, const Plan& plan, const std::string& record);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// Whether the file is there, with this header, record and length.
  [[nodiscard]] bool is_written() const;

 private:
  friend class TensorWriter;
  [[nodiscard]] std::filesystem::path companion_path() const { return path_.string() + ".json"; }

  std::filesystem::path path_;
  Envelope envelope_;
  std::size_t output_offset_;
  std::vector<std::size_t> tensor_offsets_;  ///< Counted from `output_offset_`.
  std::size_t output_bytes_ = 0;
  std::size_t bytes_ = 0;
};

/// Writes a plan's output to a tensor file piece by piece, so that it need never be in memory at once.
/// The file appears at `commit`, or not at all.
class TensorWriter {
 public:
  explicit TensorWriter(TensorFile file);

  /// Bytes of the plan's tensor number `tensor`, in any order. Several threads may call it at once.
  void write(std::size_t tensor, std::size_t offset, std::span<const std::byte> bytes);
  /// Writes the rest, and waits for the disk. That is the slow part of `commit`, which does it if need be.
  /// @throws std::logic_error unless as many bytes were written as the plan's output has.
  void finish();
  void commit();

 private:
  const TensorFile layout_;
  AtomicFile file_;
  std::optional<AtomicFile> companion_;
  std::atomic<std::size_t> written_bytes_ = 0;
  bool finished_ = false;
};

}  // namespace tilefeed::io
