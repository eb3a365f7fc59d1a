#include "cpu/inset_rows.hpp"

#include <algorithm>
#include <cstring>

#include "program/inset.hpp"

namespace tilefeed::detail::cpu {

std::pair<int, int> InsetRows::inputs_of(int first, int end) const {
  const int height = region_.height;
  if (inset_.turned) return {0, height};
  const Rect& window = inset_.window;
  const int top = std::clamp(window.y + first, 0, height - 1);
  const int bottom = std::clamp(window.y + end, 1, height);
  if (!inset_.mirrored) return {top, bottom};
  return {std::clamp(2 * height - window.y - window.height, 0, top), std::clamp(-window.y, bottom, height)};
}

int InsetRows::most_inputs(int rows) const {
  if (inset_.turned) return region_.height;
  const Rect& window = inset_.window;
  const int border = std::max(-window.y, 0) + std::max(window.y + window.height - region_.height, 0);
  return rows + (inset_.mirrored ? border : 0);
}

void InsetRows::copy(int plane, int first, const std::uint8_t* const* in, std::span<std::uint8_t* const> out) const {
  const auto& [window, turned, mirrored, colour] = inset_;
  const Size shown = turned ? Size{region_.height, region_.width} : region_;
  const int first_input = inputs_of(first, first + 1).first;
  // The columns [left, right) show the region itself.
  const int left = std::clamp(-window.x, 0, window.width);
  const int right = std::clamp(shown.width - window.x, left, window.width);
  int y = window.y + first;
  for (std::uint8_t* to : out) {
    const int row = shown_at(y++, shown.height, mirrored);
    if (row < 0) {
      std::memset(to, colour[plane], window.width);
      continue;
    }
    const auto at = [&](int column) {
      return inset_.turned ? in[region_.height - 1 - column][row] : in[row - first_input][column];
    };
    if (turned) {
      for (int x = left; x < right; ++x) to[x] = at(window.x + x);
    } else if (left < right) {
      std::memcpy(to + left, in[row - first_input] + window.x + left, right - left);
    }
    for (const auto& [begin, end] : {std::pair{0, left}, std::pair{right, window.width}}) {
      if (!mirrored) std::memset(to + begin, colour[plane], end - begin);
      for (int x = begin; mirrored && x < end; ++x) to[x] = at(shown_at(window.x + x, shown.width, true));
    }
  }
}

}  // namespace tilefeed::detail::cpu
