#include "tilefeed/argus.hpp"

#include <algorithm>
#include <bit>

#include "api/buffers.hpp"
#include "models/families/idefics3.hpp"
#include "plan/recipe_data.hpp"
#include "tilefeed/resize.hpp"

namespace tilefeed {
namespace {

const Recipe& smolvlm(bool split) {
  static const Recipe with_grid = Recipe::smolvlm();
  static const Recipe one_tile = Recipe::smolvlm({.split = false});
  return split ? with_grid : one_tile;
}

Plan plan_one(int width, int height, bool split) {
  return make_plan(smolvlm(split), std::array{detail::checked_size(width, height)});
}

}  // namespace

Size fit_longest_edge(int width, int height, int longest) {
  detail::check_side("the longest edge", longest);
  return detail::fit(detail::checked_size(width, height), longest);
}

Size vision_encoder_size(int width, int height, int tile) {
  detail::check_side("the tile size", tile);
  const Size size = detail::whole_tiles(detail::checked_size(width, height), tile);
  return {std::max(size.width, tile), std::max(size.height, tile)};  // A side of 1 can come out as 0.999...
}

Size resized_size(int width, int height) { return plan_one(width, height, true).images().front().resized; }

TileGrid tile_grid(int width, int height, int max_edge) {
  detail::checked_size(width, height);
  detail::check_side("the tile size", max_edge);
  if (std::max(width, height) <= max_edge) return {};
  return {.rows = detail::ceil_div(height, max_edge), .cols = detail::ceil_div(width, max_edge)};
}

TileGeometry tile_geometry(int width, int height, bool split) {
  const ImageInfo info = plan_one(width, height, split).images().front();
  return {.tiles = info.tiles, .rows = info.rows, .cols = info.cols};
}

std::vector<float> normalize_u8(std::span<const std::uint8_t> pixels) {
  const auto& table = smolvlm(true).data().tensors.front().values[static_cast<std::size_t>(DType::f32)]->table.front();
  std::vector<float> values(pixels.size());
  std::transform(pixels.begin(), pixels.end(), values.begin(),
                 [&table](std::uint8_t byte) { return std::bit_cast<float>(table[byte]); });
  return values;
}

std::vector<std::uint8_t> resize_lanczos_u8(std::span<const std::uint8_t> source, int source_width, int source_height,
                                            int width, int height, int channels) {
  const Size from{source_width, source_height};
  detail::check_length(source.size(), from, channels);
  const PixelFormat format = channels == 3 ? PixelFormat::rgb : PixelFormat::gray;
  const Plan plan = make_resize_plan({&from, 1}, {width, height}, {.filter = Filter::lanczos, .format = format});
  if (channels == 1 || channels == 3) return detail::run_to_vector<std::uint8_t>(plan, {source.data(), from, format});

  // No pixel format has this many channels, so each goes through as a gray image.
  std::vector<std::uint8_t> output(detail::component_count({width, height}, channels));
  std::vector<std::uint8_t> plane(source.size() / channels);
  for (int channel = 0; channel < channels; ++channel) {
    for (std::size_t i = 0; i < plane.size(); ++i) plane[i] = source[i * channels + channel];
    const auto resized = detail::run_to_vector<std::uint8_t>(plan, {plane.data(), from, format});
    for (std::size_t i = 0; i < resized.size(); ++i) output[i * channels + channel] = resized[i];
  }
  return output;
}

Preprocessed preprocess_rgb8(std::span<const std::uint8_t> rgb, int width, int height) {
  return preprocess_rgb8_opts(rgb, width, height, true);
}

Preprocessed preprocess_rgb8_opts(std::span<const std::uint8_t> rgb, int width, int height, bool split) {
  detail::check_length(rgb.size(), {width, height}, 3);
  const Plan plan = plan_one(width, height, split);
  const ImageInfo& info = plan.images().front();
  return {.pixel_values = detail::run_to_vector<float>(plan, {.data = rgb.data(), .size = info.source}),
          .tiles = info.tiles,
          .rows = info.rows,
          .cols = info.cols,
          .tile = info.tile.width};
}

}  // namespace tilefeed
