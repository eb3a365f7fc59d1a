#include "models/resize_step.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace tilefeed::detail {

Size truncated(double width, double height) {
  if (std::max(width, height) >= kMaxSide + 1) {
    refuse("it would be resized to {:.0f}x{:.0f}; each side must be from 1 to {}", std::trunc(width),
           std::trunc(height), kMaxSide);
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

Size with_edges(Size source, int shortest, int longest) {
  const double short_side = std::min(source.width, source.height);
  const double long_side = std::max(source.width, source.height);
  const bool limited = longest != 0 && long_side / short_side * shortest > longest;
  const double exact = limited ? longest * short_side / long_side : shortest;
  const double new_short = std::nearbyint(exact);
  if (new_short == short_side) return source;
  const double new_long = exact * long_side / short_side;
  return source.width < source.height ? truncated(new_short, new_long) : truncated(new_long, new_short);
}

Size fitted_in(Size source, Size box) {
  const double scale =
      std::min(static_cast<double>(box.height) / source.height, static_cast<double>(box.width) / source.width);
  return truncated(source.width * scale, source.height * scale);
}

Size rounded_up(Size size, int multiple) {
  return truncated(round_up(size.width, multiple), round_up(size.height, multiple));
}

Size nearest_multiples(Size source, Size size, bool keeps_shape, double multiple) {
  double across = static_cast<double>(size.width) / source.width;
  double down = static_cast<double>(size.height) / source.height;
  if (keeps_shape) across = down = std::abs(1 - across) < std::abs(1 - down) ? across : down;
  const auto nearest = [multiple](double side) { return std::nearbyint(side / multiple) * multiple; };
  return truncated(nearest(across * source.width), nearest(down * source.height));
}

int read_shortest_edge(const Config& config) {
  const int edge = config.size("size", BareSize::shortest_edge).shortest_edge;
  if (edge == 0) config.reject("size", "it must give shortest_edge");
  return edge;
}

ResizeStep::ResizeStep(const Config& config, BareSize bare) {
  if (!config.flag("do_resize")) return;
  size_ = config.size("size", bare);
  filter_ = config.filter();
  if (size_.width == 0 && size_.shortest_edge == 0 && size_.max_width == 0) {
    config.reject("size", "it must give height and width, or shortest_edge, or max_height and max_width");
  }
}

Size ResizeStep::target(Size source) const {
  if (size_.shortest_edge != 0) return with_edges(source, size_.shortest_edge, size_.longest_edge);
  if (size_.max_width != 0) return fitted_in(source, {size_.max_width, size_.max_height});
  return is_fixed() ? Size{size_.width, size_.height} : source;
}

void ResizeStep::apply(Canvas& canvas, Match match) const { resize(canvas, target(canvas.size), filter_, match); }

}  // namespace tilefeed::detail
