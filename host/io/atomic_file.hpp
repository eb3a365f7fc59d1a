#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>

#include "io/temporary_name.hpp"

namespace tilefeed::io {

/// A file that appears whole at `commit`, or not at all. Until then an earlier file at the path stays as it is.
/// Where the file system allows, it has no name meanwhile, so even a killed process leaves nothing.
/// Failures throw std::runtime_error with the path.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Claims the disk space, so that a lack of it shows now.
  void reserve(std::size_t bytes);
  /// Appends to what the earlier calls of `write` wrote.
  void write(std::span<const std::byte> bytes);
  /// Several threads may call it at once.
  void write_at(std::size_t offset, std::span<const std::byte> bytes);
  /// Ends the writing, and waits for the disk. That is the slow part of `commit`, which does it if need be.
  void sync();
  void commit();

 private:
  [[noreturn]] void throw_errno() const;

  std::filesystem::path path_;    ///< As the user gave it.
  std::filesystem::path target_;  ///< With links followed, so that a link stays a link.
  int descriptor_ = -1;
  std::optional<TemporaryName> temporary_;  ///< Beside the target, since a rename cannot cross file systems.
  std::size_t written_bytes_ = 0;
  bool synced_ = false;
};

}  // namespace tilefeed::io
