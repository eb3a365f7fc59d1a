#include "plan/padding.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "plan/layout.hpp"

namespace tilefeed::detail {
namespace {

/// A mask has a value for each tile, and the number of tiles can be the square of the number of images.
constexpr std::int64_t kMaxPaddedTiles = std::int64_t{1} << 24;

/// An image, and the size of one of its tiles.
using FoundTile = std::optional<std::pair<std::size_t, Size>>;

template <class Predicate>
FoundTile find_tile(std::span<const Part> parts, Predicate is_wanted) {
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (is_wanted(parts[i].tile())) return {{i, parts[i].tile()}};
    for (const Grid& grid : parts[i].geometry->grids) {
      if (grid.tile && is_wanted(*grid.tile)) return {{i, *grid.tile}};
    }
  }
  return std::nullopt;
}

FoundTile find_odd_tile(std::span<const Part> parts) {
  return find_tile(parts, [&](Size tile) { return tile != parts.front().tile(); });
}

Shape shape_of_tiles(Shape leading, std::span<const Part> parts, const TileOrder& order) {
  const Size first = parts.front().tile();
  if (const FoundTile odd = find_odd_tile(parts)) {
    const auto [image, tile] = *odd;
    refuse("{} tiles of {}x{} and {}x{}, which this model's processor does not pad to one size",
           image == 0 ? "image 0 gives" : fmt::format("images 0 and {} give", image), first.width, first.height,
           tile.width, tile.height);
  }
  std::ranges::copy(tile_shape(first, order), std::back_inserter(leading));
  return leading;
}

/// With the padding that follows each part.
std::int64_t count_tiles(std::span<const Part> parts) {
  std::int64_t tiles = 0;
  for (const Part& part : parts) tiles += part.tiles() + part.tiles_after;
  return tiles;
}

/// A sample's padding goes to the last image before it, or to the first of the batch if there is none.
Shape pad_samples(std::span<Part> parts, std::span<const int> images_per_sample, const TileOrder& order) {
  std::vector<std::int64_t> tiles;
  std::size_t end = 0;
  for (const int images : images_per_sample) {
    tiles.push_back(count_tiles(parts.subspan(end, images)));
    end += images;
  }
  const std::int64_t most = std::ranges::max(tiles);
  if (most > kMaxPaddedTiles / std::ssize(tiles)) {
    refuse("{} samples padded to {} tiles each are more than {} tiles", tiles.size(), most, kMaxPaddedTiles);
  }
  end = 0;
  for (std::size_t sample = 0; sample < tiles.size(); ++sample) {
    end += images_per_sample[sample];
    (end == 0 ? parts.front().tiles_before : parts[end - 1].tiles_after) += most - tiles[sample];
  }
  return shape_of_tiles({std::ssize(tiles), most}, parts, order);
}

Shape pad_images(std::span<Part> parts, std::span<const int> images_per_sample, int max_tiles, const TileOrder& order) {
  for (Part& part : parts) part.tiles_after = max_tiles - part.tiles();
  Shape shape = pad_samples(parts, images_per_sample, order);
  shape[1] /= max_tiles;
  shape.insert(shape.begin() + 2, max_tiles);
  return shape;
}

Shape pad_patches(std::span<Part> parts, std::int64_t max_patches, const TileOrder& order) {
  if (order.patch == 0) refuse("this model's processor pads rows of patches, so a padded batch has no chw layout");
  // Patches past the limit are kept, so a batch whose tiles all have the same number of them is a tensor too.
  const std::int64_t first = squares_in(parts.front().tile(), order.patch);
  const std::int64_t rows = std::max(max_patches, first);
  const auto is_odd = [&](Size tile) { return std::max(max_patches, squares_in(tile, order.patch)) != rows; };
  if (const FoundTile odd = find_tile(parts, is_odd)) {
    refuse("images 0 and {} give {} and {} patches, and padding stops at {}", odd->first, first,
           squares_in(odd->second, order.patch), max_patches);
  }
  for (Part& part : parts) part.patches_per_tile = rows;
  return {count_tiles(parts), rows, tile_elements({order.patch, order.patch}, order)};
}

void pad_to_largest_tile(std::span<Part> parts) {
  Size largest;
  const auto include = [&](Size tile) {
    largest = {std::max(largest.width, tile.width), std::max(largest.height, tile.height)};
  };
  for (const Part& part : parts) {
    include(part.tile());
    for (const Grid& grid : part.geometry->grids) include(tile_of(*part.geometry, grid));
  }
  for (const Part& part : parts) {
    for (Grid& grid : part.geometry->grids) {
      if (!grid.tile) continue;
      grid.unpadded = grid.unpadded.value_or(Rect{0, 0, grid.tile->width, grid.tile->height});
      grid.tile.reset();
    }
    pad_with_zeros(*part.geometry, largest);
  }
}

/// The rows of a batch's strip would interleave its images, and so no image would have a range of its own.
Shape shape_of_strip(std::span<const Part> parts, const TileOrder& order) {
  if (parts.size() > 1) {
    refuse(
        "this model's processor joins a batch into one strip, so a padded batch can have only one image; packed, each "
        "image has a strip of its own");
  }
  return {1, order.channels, order.patch, elements_of(parts.front(), order) / order.channels / order.patch};
}

}  // namespace

Shape packed_shape(std::span<const Part> parts, const TileOrder& order, const Batching& batching) {
  if (!find_odd_tile(parts) && (order.patch == 0 || !batching.ragged)) {
    return shape_of_tiles({count_tiles(parts)}, parts, order);
  }
  std::int64_t elements = 0;
  for (const Part& part : parts) elements += elements_of(part, order);
  if (order.patch == 0 || order.strip) return {elements};
  const std::int64_t row = tile_elements({order.patch, order.patch}, order);
  return {elements / row, row};
}

Shape pad(std::span<Part> parts, const Batching& batching, const TileOrder& order,
          std::span<const int> images_per_sample) {
  switch (batching.padding) {
    case Padding::tiles_per_image:
      return pad_samples(parts, std::vector(parts.size(), 1), order);
    case Padding::largest_per_sample:
      pad_to_largest_tile(parts);
      [[fallthrough]];
    case Padding::tiles_per_sample:
      return pad_samples(parts, images_per_sample, order);
    case Padding::images_per_sample:
      return pad_images(parts, images_per_sample, batching.max_tiles, order);
    case Padding::patches:
      return pad_patches(parts, batching.max_patches, order);
    case Padding::largest_tile:
      pad_to_largest_tile(parts);
      return shape_of_tiles({count_tiles(parts)}, parts, order);
    case Padding::none:
      break;
  }
  if (order.strip) return shape_of_strip(parts, order);
  if (batching.ragged && order.patch != 0) return packed_shape(parts, order, batching);
  return shape_of_tiles({count_tiles(parts)}, parts, order);
}

std::int64_t elements_of(const Part& part, const TileOrder& order) {
  if (part.patches_per_tile != 0) {
    return part.tiles() * part.patches_per_tile * tile_elements({order.patch, order.patch}, order);
  }
  return (part.tiles_before + part.tiles_after) * tile_elements(part.tile(), order) +
         geometry_elements(*part.geometry, order);
}

}  // namespace tilefeed::detail
