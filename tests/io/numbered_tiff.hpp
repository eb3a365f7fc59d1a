#pragma once

#include <cstdint>
#include <string>

namespace tilefeed::test {

/// A gray TIFF whose page N, from 1, is 10 + N pixels wide and 4 high. The header of `huge_page` claims 60000x60000.
inline std::string numbered_tiff(std::uint32_t pages, std::uint32_t huge_page = 0) {
  std::string file("II*\0", 4);
  const auto put = [&](std::size_t value, int bytes) {
    for (int i = 0; i < bytes; ++i) file.push_back(static_cast<char>(value >> (8 * i)));
  };
  for (std::uint32_t page = 1; page <= pages; ++page) {
    const std::size_t pixels = std::size_t{4} * (10 + page);
    const std::size_t start = file.size() + 4;
    put(start + pixels, 4);
    for (std::size_t i = 0; i < pixels; ++i) put(i * 37 + page, 1);
    const bool huge = page == huge_page;
    put(6, 2);
    for (const auto& [tag, value] : {std::pair<int, std::size_t>{256, huge ? 60000 : 10 + page},
                                     {257, huge ? 60000 : 4},
                                     {258, 8},
                                     {262, 1},
                                     {273, start},
                                     {279, pixels}}) {
      put(tag, 2);
      put(4, 2);  // One LONG.
      put(1, 4);
      put(value, 4);
    }
  }
  put(0, 4);
  return file;
}

}  // namespace tilefeed::test
