#include "models/glm5_budget.hpp"

#include <algorithm>
#include <cmath>

#include "models/resize_step.hpp"

namespace tilefeed::detail {

Fitted Glm5Budget::operator()(Size source) const {
  const auto in_blocks = [&](double width, double height) {
    return Sides{std::ceil(width / block) * block, std::ceil(height / block) * block};
  };
  const auto pixels_of = [&](Sides tile) { return whole_frames * tile.width * tile.height; };
  const Sides sides = sides_of(source);
  const double pixels = frames * sides.width * sides.height;
  Sides tile = in_blocks(sides.width, sides.height);
  if (pixels_of(tile) < least_pixels) {
    const double scale = std::sqrt(least_pixels / pixels);
    tile = in_blocks(std::ceil(sides.width * scale), std::ceil(sides.height * scale));
  }
  if (pixels_of(tile) > most_pixels) {
    // Bisects for the greatest height, up to the source's own, whose blocks fit.
    tile = {block, block};
    if (pixels_of(tile) > most_pixels) refuse("max_image_tokens is less than one token for each step");
    for (int low = 1, high = source.height; low <= high;) {
      const int height = (low + high) / 2;
      const Sides next = in_blocks(std::max(1.0, std::floor(sides.width * height / sides.height)), height);
      if (pixels_of(next) <= most_pixels) {
        tile = next;
        low = height + 1;
      } else {
        high = height - 1;
      }
    }
  }
  const double to_tile = std::min(tile.height / sides.height, tile.width / sides.width);
  const double scale = pixels < least_pixels ? to_tile : std::min(1.0, to_tile);
  const auto content = [scale](double side, double room) { return std::clamp(std::floor(side * scale), 1.0, room); };
  return {truncated(content(sides.width, tile.width), content(sides.height, tile.height)),
          truncated(tile.width, tile.height)};
}

Glm5Budget read_glm5_budget(const Config& config, const PatchRows& rows) {
  const double block = read_expanded_block(config, rows);
  return {.block = block,
          .least_pixels = block * block * config.integer("min_image_tokens", 0, kMaxArea),
          .most_pixels = block * block * config.integer("max_image_tokens", 1, kMaxArea)};
}

}  // namespace tilefeed::detail
