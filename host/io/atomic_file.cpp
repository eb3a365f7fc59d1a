#include "io/atomic_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

namespace tilefeed::io {

namespace fs = std::filesystem;

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)), target_(fs::weakly_canonical(path_)) {
  const fs::file_status earlier = fs::status(target_);
  if (fs::exists(earlier)) {
    if (!fs::is_regular_file(earlier)) {
      throw std::runtime_error(fmt::format("cannot write {}: it is not a regular file", path_.string()));
    }
    if (access(target_.c_str(), W_OK) != 0) throw_errno();  // A rename would replace a read-only file.
  }
  std::random_device random;
  temporary_ = target_.parent_path() / fmt::format(".tilefeed-{:08x}{:08x}.tmp", random(), random());
  file_.reset(std::fopen(temporary_.c_str(), "wbxe"));
  if (!file_) throw_errno();
  // A file system that keeps no permissions refuses this, which is no reason to fail.
  if (fs::exists(earlier)) fchmod(fileno(file_.get()), static_cast<mode_t>(earlier.permissions()));
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) throw_errno();
}

void AtomicFile::commit() {
  // Without the sync, a power cut could leave the new name on a file whose bytes never reached the disk.
  if (std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0) throw_errno();
  if (std::fclose(file_.release()) != 0 || std::rename(temporary_.c_str(), target_.c_str()) != 0) throw_errno();
  temporary_.clear();
}

void AtomicFile::throw_errno() const {
  const int code = errno;
  throw std::system_error(code, std::generic_category(), "cannot write " + path_.string());
}

}  // namespace tilefeed::io
