#include "io/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace tilefeed::io {

namespace fs = std::filesystem;

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)), target_(fs::weakly_canonical(fs::absolute(path_))) {
  const fs::file_status earlier = fs::status(target_);
  if (fs::exists(earlier)) {
    if (!fs::is_regular_file(earlier)) {
      throw std::runtime_error(fmt::format("cannot write {}: it is not a regular file", path_.string()));
    }
    if (access(target_.c_str(), W_OK) != 0) throw_errno();  // A rename would replace a read-only file.
  }
  // A file that has no name can be given one only through /proc. NFS and FAT do not support such files, so there the
  // `open` fails and a temporary name is used.
  if (access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) {
    temporary_.emplace(target_.parent_path(), [this](const char* name) {
      descriptor_ = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
      if (descriptor_ < 0) throw_errno();
    });
  }
  // A file system that keeps no permissions refuses this, which is no reason to fail.
  if (fs::exists(earlier)) fchmod(descriptor_, static_cast<mode_t>(earlier.permissions()));
}

AtomicFile::~AtomicFile() { close(descriptor_); }

void AtomicFile::reserve(std::size_t bytes) {
  // Checks the free space first, because a `fallocate` that fails fills the disk on the way, for every other program
  // too. A file system that reports no blocks has no known size.
  struct statvfs disk {};
  if (fstatvfs(descriptor_, &disk) == 0 && disk.f_blocks != 0 && bytes / disk.f_frsize > disk.f_bfree) {
    throw std::system_error(
        ENOSPC, std::generic_category(),
        fmt::format("cannot write {} ({} bytes, with {} free)", path_.string(), bytes, disk.f_bavail * disk.f_frsize));
  }
  if (fallocate(descriptor_, 0, 0, static_cast<off_t>(bytes)) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) throw_errno();  // Not every file system can reserve.
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  write_at(written_bytes_, bytes);
  written_bytes_ += bytes.size();
}

void AtomicFile::write_at(std::size_t offset, std::span<const std::byte> bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) throw_errno();
    if (count > 0) done += count;
  }
  // Starts the disk on these bytes while the next are made. `sync` reports any error.
  constexpr std::size_t kEarlyBytes = std::size_t{1} << 20;
  if (bytes.size() >= kEarlyBytes) {
    sync_file_range(descriptor_, static_cast<off_t>(offset), std::ssize(bytes), SYNC_FILE_RANGE_WRITE);
  }
}

void AtomicFile::sync() {
  // Without it, a power cut could leave the new name on a file whose bytes never reached the disk.
  if (!synced_ && fsync(descriptor_) != 0) throw_errno();
  synced_ = true;
}

void AtomicFile::commit() {
  sync();
  if (!temporary_) {
    const std::string file = fmt::format("/proc/self/fd/{}", descriptor_);
    const auto link_as = [&](const char* name) {
      return linkat(AT_FDCWD, file.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    };
    if (link_as(target_.c_str())) return;
    // A link cannot replace an existing file, so the file gets a temporary name and is then renamed.
    temporary_.emplace(target_.parent_path(), [&](const char* name) {
      if (!link_as(name)) throw_errno();
    });
  }
  if (std::rename(temporary_->c_str(), target_.c_str()) != 0) throw_errno();
  temporary_.reset();
}

void AtomicFile::throw_errno() const {
  const int code = errno;
  throw std::system_error(code, std::generic_category(), "cannot write " + path_.string());
}

}  // namespace tilefeed::io
