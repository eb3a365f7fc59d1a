// Qwen2-VL's resize, which many classes share: sides of whole blocks, within bounds on the area.
#pragma once

#include <limits>
#include <optional>

#include "config/config.hpp"

namespace tilefeed::detail {

inline constexpr int kMaxArea = std::numeric_limits<int>::max();
inline constexpr int kMaxAspectRatio = 200;

struct AreaBounds {
  int least = 0;
  int most = 0;
};

/// A size in `double`, since one that a class works out on the way may not fit an `int`.
struct Sides {
  double width = 0;
  double height = 0;

  [[nodiscard]] double shorter() const { return width < height ? width : height; }
  [[nodiscard]] double longer() const { return width < height ? height : width; }
};

inline Sides sides_of(Size size) { return {static_cast<double>(size.width), static_cast<double>(size.height)}; }

/// Returns `sides`.
/// @throws std::invalid_argument if the long side is more than `most` times the short one.
Sides within_aspect_ratio(Sides sides, int most = kMaxAspectRatio);

/// Enlarges the sides until they are one block across, and then checks their ratio.
Sides at_least_a_block(Sides sides, double block);

struct AreaStep {
  int block = 0;  ///< Each side becomes a multiple of this.
  AreaBounds area;
  int frames = 1;               ///< The bounds count each pixel this many times.
  int least_blocks = 1;         ///< Along a side of an image that is reduced.
  int rounded_frames = frames;  ///< The count that decides whether the bounds are kept to already.

  /// transformers' `smart_resize` after its checks, with its `double` operations in their order.
  [[nodiscard]] Size fit(Sides sides) const;
};

/// The bounds that `size` gives as `shortest_edge` and `longest_edge`, or nothing if `do_resize` is off.
std::optional<AreaBounds> read_edges_as_area(const Config& config);

/// The same for a class that also calls them `min_pixels` and `max_pixels`, and whose default is `usual`. In a file
/// those names win over `size`, but any override wins over a file.
std::optional<AreaBounds> read_area(Config& config, AreaBounds usual);

/// The bounds that `size` gives as `min_pixels` and `max_pixels`.
AreaBounds read_pixels_as_area(const Config& config);

}  // namespace tilefeed::detail
