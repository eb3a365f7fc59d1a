#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <span>

namespace tilefeed::io {

/// Reusable memory for `run_cpu`'s output: aligned for streaming stores, and untouched, so that it gets huge pages.
class HostBuffer {
 public:
  /// The content is lost if it grows.
  std::span<std::byte> first(std::size_t bytes) {
    if (bytes > capacity_) {
      *this = {};
      memory_.reset(static_cast<std::byte*>(::operator new(bytes, kAlignment)));
      capacity_ = bytes;
    }
    return {memory_.get(), bytes};
  }

 private:
  static constexpr std::align_val_t kAlignment{4096};
  struct Deleter {
    void operator()(std::byte* memory) const noexcept { ::operator delete(memory, kAlignment); }
  };

  std::unique_ptr<std::byte, Deleter> memory_;
  std::size_t capacity_ = 0;
};

}  // namespace tilefeed::io
