#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace tilefeed::detail {

/// Throws std::invalid_argument. A message gives the thing, the value found and the value needed.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw std::invalid_argument(fmt::format(format, std::forward<Args>(args)...));
}

/// The stock processor takes the input, but tilefeed has no way to give its bits. Python's `ImageProcessor` then runs
/// it.
struct Lacking : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// As `refuse`, but throws Lacking.
template <class... Args>
[[noreturn]] void lack(fmt::format_string<Args...> format, Args&&... args) {
  throw Lacking(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace tilefeed::detail
