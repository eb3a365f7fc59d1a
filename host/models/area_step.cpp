#include "models/area_step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "models/resize_step.hpp"

namespace tilefeed::detail {
namespace {

std::string as_size(AreaBounds area) {
  return fmt::format(R"({{"size": {{"shortest_edge": {}, "longest_edge": {}}}}})", area.least, area.most);
}

}  // namespace

Sides within_aspect_ratio(Sides sides, int most) {
  if (const double ratio = sides.longer() / sides.shorter(); ratio > most) {
    refuse("its aspect ratio is {:g}; this model's processor takes {} at most", ratio, most);
  }
  return sides;
}

Sides at_least_a_block(Sides sides, double block) {
  if (sides.shorter() < block) {
    const double scale = block / sides.shorter();
    sides = {std::trunc(sides.width * scale), std::trunc(sides.height * scale)};
  }
  return within_aspect_ratio(sides);
}

Size AreaStep::fit(Sides sides) const {
  const auto in_blocks = [&](auto blocks_for) {
    return Sides{blocks_for(sides.width) * block, blocks_for(sides.height) * block};
  };
  Sides result = in_blocks([&](double side) { return std::nearbyint(side / block); });  // Ties go to even.
  const double rounded_pixels = rounded_frames * result.height * result.width;
  const double pixels = frames * sides.height * sides.width;
  if (rounded_pixels > area.most) {
    const double beta = std::sqrt(pixels / area.most);
    result = in_blocks([&](double side) { return std::max<double>(least_blocks, std::floor(side / beta / block)); });
  } else if (rounded_pixels < area.least) {
    const double beta = std::sqrt(area.least / pixels);
    result = in_blocks([&](double side) { return std::ceil(side * beta / block); });
  }
  return truncated(result.width, result.height);
}

std::optional<AreaBounds> read_edges_as_area(const Config& config) {
  if (!config.flag("do_resize")) return std::nullopt;
  const SizeDict size = config.size("size", BareSize::shortest_edge, kMaxArea);
  if (size.shortest_edge == 0 || size.longest_edge == 0) {
    config.reject("size", "it must give shortest_edge and longest_edge, which are areas");
  }
  return AreaBounds{size.shortest_edge, size.longest_edge};
}

std::optional<AreaBounds> read_area(Config& config, AreaBounds usual) {
  config.set_defaults(as_size(usual));
  config.set_defaults(R"({"min_pixels": null, "max_pixels": null})");
  if (!config.flag("do_resize")) return std::nullopt;
  const auto read = [&](const char* key) { return config.integer(key, 1, kMaxArea); };
  if (!config.is_set("size")) config.impose(as_size(usual));
  config.impose(as_size({read(config.is_set("min_pixels") ? "min_pixels" : "size.shortest_edge"),
                         read(config.is_set("max_pixels") ? "max_pixels" : "size.longest_edge")}));
  const auto bound = [&](const char* key, const char* edge) {
    const int value = read(config.is_overridden(key) && config.is_set(key) ? key : edge);
    config.impose(fmt::format(R"({{"{}": {}}})", key, value));
    return value;
  };
  const AreaBounds area{bound("min_pixels", "size.shortest_edge"), bound("max_pixels", "size.longest_edge")};
  config.impose(as_size(area));
  return area;
}

AreaBounds read_pixels_as_area(const Config& config) {
  if (!config.is_set("size.min_pixels")) config.reject("size", "it must give min_pixels and max_pixels");
  const SizeDict size = config.size("size", BareSize::square, kMaxArea);
  return {size.min_pixels, size.max_pixels};
}

}  // namespace tilefeed::detail
