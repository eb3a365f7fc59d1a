#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "io/file.hpp"

namespace tilefeed::io {

/// A file that appears whole at `commit`, or not at all. Until then an earlier file at the path stays as it is.
/// Failures throw std::runtime_error with the path.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  [[noreturn]] void throw_errno() const;

  std::filesystem::path path_;       ///< As the user gave it.
  std::filesystem::path target_;     ///< With links followed, so that a link stays a link.
  std::filesystem::path temporary_;  ///< Beside the target, since a rename cannot cross file systems.
  File file_;
};

}  // namespace tilefeed::io
