// GIF's compression. giflib undoes it one pixel at a time, which is several times as slow as copying whole strings.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tilefeed::io {

/// `expand_lzw` may write this many bytes past what it is asked for.
inline constexpr std::size_t kLzwSlackBytes = 4096 + 16;

/// Expands `codes`, whose first ones have `index_bits + 1` bits, until `indices` is full but for its slack.
/// Gives false if the codes end before that.
/// @throws DecodeError for a code that is not defined.
bool expand_lzw(std::string_view codes, int index_bits, std::span<std::uint8_t> indices);

}  // namespace tilefeed::io
