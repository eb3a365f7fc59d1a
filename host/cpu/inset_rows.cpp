#include "cpu/inset_rows.hpp"

#include <algorithm>
#include <vector>

#include "program/inset.hpp"

namespace tilefeed::detail::cpu {

std::pair<int, int> InsetRows::inputs_of(int first, int end) const {
  const int height = region_.height;
  if (inset_.turned) return {0, height};
  const Rect& window = inset_.window;
  const int top = std::clamp(window.y + first, 0, height - 1);
  const int bottom = std::clamp(window.y + end, 1, height);
  if (!inset_.mirrored) return {top, bottom};
  const int skipped = inset_.skips_edge ? 1 : 0;
  return {std::clamp(2 * height - skipped - window.y - window.height, 0, top),
          std::clamp(skipped - window.y, bottom, height)};
}

int InsetRows::most_inputs(int rows) const {
  if (inset_.turned) return region_.height;
  const Rect& window = inset_.window;
  const int border = std::max(-window.y, 0) + std::max(window.y + window.height - region_.height, 0);
  return rows + (inset_.mirrored ? border + (inset_.skips_edge ? 2 : 0) : 0);
}

bool InsetRows::repeats(int y, const RowRing& input, int top) const {
  if (inset_.turned) return false;
  const auto shown = [&](int row) { return shown_at(inset_.window.y + row, region_.height, inset_); };
  const auto [first, last] = std::minmax({shown(y - 1), shown(y)});
  const bool both_are_border = last < 0;
  return both_are_border || (first >= 0 && input.are_equal(top + first, top + last + 1));
}

template <class Component>
void InsetRows::copy(int plane, int first, const Component* const* in, std::span<Component* const> out) const {
  const auto& [window, turned, mirrored, colour, skips_edge] = inset_;
  const auto border = static_cast<Component>(colour[plane]);
  const Size shown = turned ? Size{region_.height, region_.width} : region_;
  const int first_input = inputs_of(first, first + 1).first;
  // The columns [left, right) show the region itself.
  const int left = std::clamp(-window.x, 0, window.width);
  const int right = std::clamp(shown.width - window.x, left, window.width);
  std::vector<int> mirrored_columns;  // Those of the left border, and then those of the right one.
  for (int x = 0; mirrored && x < window.width; ++x) {
    if (x == left) x = right;
    if (x < window.width) mirrored_columns.push_back(shown_at(window.x + x, shown.width, inset_));
  }
  int y = window.y + first;
  for (Component* to : out) {
    const int row = shown_at(y++, shown.height, inset_);
    if (row < 0) {
      std::fill_n(to, window.width, border);
      continue;
    }
    const Component* const line = turned ? nullptr : in[row - first_input];
    const auto at = [&](int column) { return inset_.turned ? in[region_.height - 1 - column][row] : line[column]; };
    if (turned) {
      for (int x = left; x < right; ++x) to[x] = at(window.x + x);
    } else if (left < right) {
      std::copy_n(line + window.x + left, right - left, to + left);
    }
    const int* column = mirrored_columns.data();
    for (const auto& [begin, end] : {std::pair{0, left}, std::pair{right, window.width}}) {
      if (!mirrored) std::fill(to + begin, to + end, border);
      for (int x = begin; mirrored && x < end; ++x) to[x] = at(*column++);
    }
  }
}

template void InsetRows::copy(int, int, const std::uint8_t* const*, std::span<std::uint8_t* const>) const;
template void InsetRows::copy(int, int, const float* const*, std::span<float* const>) const;

}  // namespace tilefeed::detail::cpu
