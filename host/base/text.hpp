#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace tilefeed::detail {

/// For a message that quotes a user's text. A text of more than 4096 bytes, which no path has, keeps only its two ends.
inline std::string bounded(std::string_view text) {
  constexpr std::size_t kMostBytes = 4096;
  constexpr std::size_t kEndBytes = 120;
  if (text.size() <= kMostBytes) return std::string(text);
  const auto start_of_character = [text](std::size_t at) {
    for (int step = 0; step < 3 && (static_cast<unsigned char>(text[at]) & 0xc0) == 0x80; ++step) --at;
    return at;
  };
  const std::size_t head = start_of_character(kEndBytes);
  const std::size_t tail = start_of_character(text.size() - kEndBytes);
  return fmt::format("{}[... {} more bytes ...]{}", text.substr(0, head), tail - head, text.substr(tail));
}

}  // namespace tilefeed::detail
