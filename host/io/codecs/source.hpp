// A file's bytes, on disk or in memory. Files are read and not mapped: a mapping kills the process when the file
// shrinks, and makes the resident set grow with the document.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace tilefeed::io {

/// Throws a DecodeError with the text of `errno`.
[[noreturn]] void throw_decode_errno();

class Descriptor {
 public:
  Descriptor() = default;
  /// Takes the result of a system call, and throws if that failed.
  explicit Descriptor(int number);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }

  /// Reads from the current position until `target` is full or the input ends, and gives the count.
  [[nodiscard]] std::size_t read(std::span<char> target) const;
  void append_rest_to(std::string& text) const;

 private:
  int number_ = -1;
};

/// A file in memory that has no name, and is gone when it is closed.
Descriptor anonymous_file(std::string_view content = {});

/// The same, of zeros and with a size that nobody can change. So mapping it is safe, and a writer cannot fill memory.
Descriptor fixed_anonymous_file(std::size_t bytes);

/// Random access for one thread. It owns neither the bytes nor the descriptor.
class Source {
 public:
  explicit Source(std::string_view bytes) : bytes_(bytes), size_(bytes.size()) {}
  explicit Source(const Descriptor& file);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// Up to `count` bytes, fewer at the end of the file. Valid until the next call. Memory is not copied.
  std::string_view view(std::uint64_t offset, std::uint64_t count);
  std::string_view whole() { return view(0, size_); }

  /// Fills `target`, or less of it at the end of the file or on an error, and gives the count.
  [[nodiscard]] std::size_t copy(std::uint64_t offset, std::span<char> target) const noexcept;

 private:
  int descriptor_ = -1;
  std::string_view bytes_;  ///< The whole file, or the part of it that is in `buffer_`.
  std::uint64_t bytes_offset_ = 0;
  std::uint64_t size_ = 0;
  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
};

}  // namespace tilefeed::io
