#include "io/codecs/source.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "tilefeed/decode.hpp"

namespace tilefeed::io {

void throw_decode_errno() { throw DecodeError(std::generic_category().message(errno)); }

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0) throw_decode_errno();
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::size_t Descriptor::read(std::span<char> target) const {
  std::size_t done = 0;
  while (done < target.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(number_, &target[done], target.size() - done));
    if (count < 0) throw_decode_errno();
    if (count == 0) break;
    done += count;
  }
  return done;
}

void Descriptor::append_rest_to(std::string& text) const {
  std::array<char, 1 << 14> block{};
  while (const std::size_t count = read(block)) text.append(block.data(), count);
}

Descriptor anonymous_file(std::string_view content) {
  Descriptor file(memfd_create("tilefeed", MFD_CLOEXEC));
  while (!content.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file.get(), content.data(), content.size()));
    if (count < 0) throw_decode_errno();
    content.remove_prefix(count);
  }
  return file;
}

Descriptor fixed_anonymous_file(std::size_t bytes) {
  Descriptor file(memfd_create("tilefeed", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (ftruncate(file.get(), static_cast<off_t>(bytes)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK) != 0) {
    throw_decode_errno();
  }
  return file;
}

Source::Source(const Descriptor& file) : descriptor_(file.get()) {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) throw_decode_errno();
  size_ = status.st_size;
}

std::string_view Source::view(std::uint64_t offset, std::uint64_t count) {
  constexpr std::uint64_t kLeastBytes = 4096;
  if (offset >= size_) return {};
  count = std::min(count, size_ - offset);
  if (offset < bytes_offset_ || offset + count > bytes_offset_ + bytes_.size()) {
    const std::size_t wanted = std::min(std::max(count, kLeastBytes), size_ - offset);
    bytes_ = {};
    if (wanted > capacity_) {
      buffer_ = std::make_unique_for_overwrite<char[]>(wanted);
      capacity_ = wanted;
    }
    errno = 0;
    const std::size_t got = copy(offset, {buffer_.get(), wanted});
    if (got < wanted && errno != 0) throw_decode_errno();
    bytes_ = {buffer_.get(), got};
    bytes_offset_ = offset;
  }
  return bytes_.substr(offset - bytes_offset_, count);
}

std::size_t Source::copy(std::uint64_t offset, std::span<char> target) const noexcept {
  if (offset >= size_) return 0;
  if (descriptor_ < 0) return bytes_.copy(target.data(), target.size(), offset);
  std::size_t done = 0;
  while (done < target.size()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor_, &target[done], target.size() - done, static_cast<off_t>(offset + done)));
    if (count <= 0) break;
    done += count;
  }
  return done;
}

}  // namespace tilefeed::io
