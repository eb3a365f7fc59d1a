#pragma once

#include <cstdint>
#include <string_view>

namespace tilefeed::io {

inline const std::uint8_t* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

/// The number in up to four bytes.
inline std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (std::size_t at = bytes.size(); at-- > 0;) number = number << 8 | unsigned_data(bytes)[at];
  return number;
}

}  // namespace tilefeed::io
