// One channel of a canvas. A `float` holds a byte exactly, so one type serves both kinds of canvas.
#pragma once

#include <vector>

#include "tilefeed/image.hpp"

namespace tilefeed::detail::plainly {

class Plane {
 public:
  explicit Plane(Size size) : size_(size), components_(static_cast<std::size_t>(size.width) * size.height) {}
  [[nodiscard]] Size size() const { return size_; }
  float& at(int x, int y) { return components_[static_cast<std::size_t>(y) * size_.width + x]; }

 private:
  Size size_;
  std::vector<float> components_;
};

/// A plane of `component(x, y)`.
template <class Component>
Plane plane_of(Size size, const Component& component) {
  Plane plane(size);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) plane.at(x, y) = static_cast<float>(component(x, y));
  }
  return plane;
}

/// Mirrors `coordinate` at the edges until it lies in [0, extent).
inline int reflect(int coordinate, int extent, bool skips_edge) {
  const int gap = skips_edge && extent > 1 ? 0 : 1;
  while (coordinate < 0 || coordinate >= extent) {
    coordinate = coordinate < 0 ? -gap - coordinate : 2 * (extent - 1) + gap - coordinate;
  }
  return coordinate;
}

}  // namespace tilefeed::detail::plainly
