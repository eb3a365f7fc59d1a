#pragma once

#include <fmt/core.h>

#include <array>
#include <csetjmp>

#include "tilefeed/decode.hpp"

namespace tilefeed::io {

/// Turns a C library's error callback, which must not return and may not throw through C, into a DecodeError.
class ErrorTrap {
 public:
  /// `fail` jumps out of `calls`, which therefore may hold no local that has a destructor.
  template <class Calls>
  void run(const Calls& calls) {
    if (setjmp(landing_) != 0) throw DecodeError(message_.data());
    calls();
  }

  [[noreturn]] void fail(const char* cause, const char* detail) {
    *fmt::format_to_n(message_.data(), message_.size() - 1, "{} ({})", cause, detail).out = '\0';
    std::longjmp(landing_, 1);
  }

 private:
  std::jmp_buf landing_{};
  std::array<char, 320> message_{};
};

}  // namespace tilefeed::io
