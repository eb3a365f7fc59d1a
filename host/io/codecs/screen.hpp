// What GIF and PNG share in an animation: a screen on which each frame replaces a rectangle, and is then cleared away.
#pragma once

#include <algorithm>
#include <vector>

#include "base/numbers.hpp"
#include "io/codecs/canvas.hpp"

namespace tilefeed::io {

using detail::Rect;

class Screen {
 public:
  Screen(Size size, Color color) : size_(size), rgb_(std::size_t{3} * size.width * size.height) {
    fill({0, 0, size.width, size.height}, color);
  }

  [[nodiscard]] const std::uint8_t* rgb() const { return rgb_.data(); }

  /// Calls `visit(pixel, x, y)` for each pixel of `area`, counted from its corner.
  template <class Visit>
  void for_each(Rect area, const Visit& visit) {
    check(area);
    for (int y = 0; y < area.height; ++y) {
      std::uint8_t* pixel = &rgb_[3 * (std::size_t{1} * (area.y + y) * size_.width + area.x)];
      for (int x = 0; x < area.width; ++x, pixel += 3) visit(pixel, x, y);
    }
  }

  void check(Rect area) const {
    if (std::min({area.x, area.y, area.width - 1, area.height - 1}) >= 0 && area.width <= size_.width - area.x &&
        area.height <= size_.height - area.y)
      return;
    throw DecodeError("the animation is damaged (a frame lies outside its screen)");
  }

  void fill(Rect area, Color color) {
    for_each(area, [color](std::uint8_t* pixel, int, int) { put(pixel, color); });
  }

  /// Remembers `area` as it is now, for `restore`.
  void save(Rect area) {
    saved_.clear();
    for_each(area, [this](const std::uint8_t* pixel, int, int) { saved_.push_back({pixel[0], pixel[1], pixel[2]}); });
  }
  void restore(Rect area) {
    for_each(area, [&](std::uint8_t* pixel, int x, int y) { put(pixel, saved_[std::size_t{1} * y * area.width + x]); });
  }

  static void put(std::uint8_t* pixel, Color color) {
    pixel[0] = color.red;
    pixel[1] = color.green;
    pixel[2] = color.blue;
  }

 private:
  Size size_;
  std::vector<std::uint8_t> rgb_;
  std::vector<Color> saved_;
};

}  // namespace tilefeed::io
