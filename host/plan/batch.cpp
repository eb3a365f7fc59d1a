#include "plan/batch.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "base/error.hpp"
#include "plan/layout.hpp"

namespace tilefeed::detail {
namespace {

/// Far above any memory, and low enough that no offset overflows.
constexpr double kMaxOutputBytes = 0x1p62;
/// Enough for any vector load, and what cudaMalloc gives.
constexpr std::size_t kTensorAlignment = 256;
/// A mask has a value for each tile, and the number of tiles can be the square of the number of images.
constexpr std::int64_t kMaxPaddedTiles = std::int64_t{1} << 24;

using Shape = std::vector<std::int64_t>;
using Geometries = std::map<std::pair<int, int>, Geometry>;

std::int64_t count_tiles(const Geometry& geometry) {
  std::int64_t tiles = 0;
  for (const Grid& grid : geometry.grids) tiles += std::int64_t{grid.rows} * grid.cols;
  return tiles;
}

/// @throws std::invalid_argument if the size is out of range, or the family or the order refuses it.
Geometry checked_geometry(const TensorRule& rule, Match match, Size size, const TileOrder& order) {
  if (std::min(size.width, size.height) < 1 || std::max(size.width, size.height) > kMaxSide) {
    refuse("each side must be from 1 to {}", kMaxSide);
  }
  Geometry geometry = rule.geometry(size, match);
  if (const std::int64_t tiles = count_tiles(geometry); tiles > std::numeric_limits<int>::max()) {
    refuse("it would have {} tiles; the most is {}", tiles, std::numeric_limits<int>::max());
  }
  tile_shape(geometry.tile, order);
  return geometry;
}

/// One image's part of a tensor.
struct Part {
  Size source;
  Geometry* geometry = nullptr;   ///< Shared by the images of one size.
  std::int64_t tiles_before = 0;  ///< Padding.
  std::int64_t tiles_after = 0;
  std::int64_t patches_after = 0;

  [[nodiscard]] Size tile() const { return geometry->tile; }
  [[nodiscard]] int tiles() const { return static_cast<int>(count_tiles(*geometry)); }
};

std::vector<Part> make_parts(const TensorRule& rule, Match match, std::span<const Size> sizes, const TileOrder& order,
                             Geometries& geometries) {
  std::vector<Part> parts;
  for (const Size size : sizes) {
    const auto [entry, is_new] = geometries.try_emplace({size.width, size.height});
    try {
      if (is_new) entry->second = checked_geometry(rule, match, size, order);
    } catch (const std::invalid_argument& error) {
      refuse("image {} ({}x{}): {}", parts.size(), size.width, size.height, error.what());
    }
    parts.push_back({.source = size, .geometry = &entry->second});
  }
  return parts;
}

void check_samples(std::span<const int> images_per_sample, std::int64_t images) {
  if (images_per_sample.empty()) return;
  if (const int least = std::ranges::min(images_per_sample); least < 0) {
    refuse("a sample has {} images; it must have 0 or more", least);
  }
  const std::int64_t sum = std::accumulate(images_per_sample.begin(), images_per_sample.end(), std::int64_t{0});
  if (sum != images) refuse("the samples hold {} images in all, but the batch has {}", sum, images);
}

bool tiles_are_alike(std::span<const Part> parts) {
  return std::ranges::all_of(parts, [&](const Part& part) { return part.tile() == parts.front().tile(); });
}

Shape shape_of_tiles(Shape leading, std::span<const Part> parts, const TileOrder& order) {
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].tile() == parts[0].tile()) continue;
    refuse("images 0 and {} give tiles of {}x{} and {}x{}, which this model's processor does not pad to one size", i,
           parts[0].tile().width, parts[0].tile().height, parts[i].tile().width, parts[i].tile().height);
  }
  std::ranges::copy(tile_shape(parts.front().tile(), order), std::back_inserter(leading));
  return leading;
}

std::int64_t count_tiles(std::span<const Part> parts) {
  std::int64_t tiles = 0;
  for (const Part& part : parts) tiles += part.tiles();
  return tiles;
}

Shape packed_shape(std::span<const Part> parts, const TileOrder& order, bool ragged) {
  if (tiles_are_alike(parts) && (order.patch == 0 || !ragged)) {
    return shape_of_tiles({count_tiles(parts)}, parts, order);
  }
  std::int64_t elements = 0;
  for (const Part& part : parts) elements += part.tiles() * tile_elements(part.tile(), order);
  if (order.patch == 0) return {elements};
  const std::int64_t row = tile_elements({order.patch, order.patch}, order);
  return {elements / row, row};
}

/// A sample's padding goes to the last image before it, or to the first of the batch if there is none.
Shape pad_samples(std::span<Part> parts, std::vector<int> images_per_sample, const TileOrder& order) {
  if (images_per_sample.empty()) images_per_sample.assign(parts.size(), 1);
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

Shape pad_patches(std::span<Part> parts, std::int64_t max_patches, const TileOrder& order) {
  if (order.patch == 0) refuse("this model's processor pads rows of patches, so a padded batch has no chw layout");
  // Patches past the limit are kept, so a batch whose images all have the same number of them is a tensor too.
  const auto rows_of = [&](const Part& part) { return tile_shape(part.tile(), order).front(); };
  const std::int64_t rows = std::max(max_patches, rows_of(parts.front()));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (const std::int64_t own = std::max(max_patches, rows_of(parts[i])); own != rows) {
      refuse("images 0 and {} give {} and {} patches, and padding stops at {}", i, rows_of(parts[0]), rows_of(parts[i]),
             max_patches);
    }
    parts[i].patches_after = rows - rows_of(parts[i]);
  }
  return {std::ssize(parts), rows, tile_elements({order.patch, order.patch}, order)};
}

Shape pad_to_largest_tile(std::span<Part> parts, const TileOrder& order) {
  Size largest;
  for (const Part& part : parts) {
    largest = {std::max(largest.width, part.tile().width), std::max(largest.height, part.tile().height)};
  }
  for (const Part& part : parts) pad_with_zeros(*part.geometry, largest);
  return shape_of_tiles({count_tiles(parts)}, parts, order);
}

/// Gives the parts their padding, and returns the batch's shape.
Shape pad(std::span<Part> parts, const Batching& batching, const TileOrder& order, const PlanOptions& options) {
  switch (batching.padding) {
    case Padding::tiles_per_image:
      return pad_samples(parts, {}, order);
    case Padding::tiles_per_sample:
      return pad_samples(parts, options.images_per_sample, order);
    case Padding::patches:
      return pad_patches(parts, batching.max_patches, order);
    case Padding::largest_tile:
      return pad_to_largest_tile(parts, order);
    case Padding::largest_per_sample:
    case Padding::images_per_sample:
    case Padding::none:
      break;
  }
  if (batching.ragged && order.patch != 0) return packed_shape(parts, order, true);
  return shape_of_tiles({count_tiles(parts)}, parts, order);
}

std::int64_t elements_of(const Part& part, const TileOrder& order) {
  return (part.tiles_before + part.tiles() + part.tiles_after) * tile_elements(part.tile(), order) +
         part.patches_after * tile_elements({order.patch, order.patch}, order);
}

/// In `double`, which cannot overflow, so that the exact sums that follow cannot either.
void check_output_size(std::span<const Part> parts, const TileOrder& order, DType dtype) {
  const auto elements_in = [&](std::int64_t count, Size tile) {
    return static_cast<double>(count) * tile.width * tile.height * order.channels * order.copies;
  };
  double elements = 0;
  for (const Part& part : parts) {
    elements += elements_in(part.tiles_before + part.tiles() + part.tiles_after, part.tile()) +
                elements_in(part.patches_after, {order.patch, order.patch});
  }
  if (elements * static_cast<double>(element_bytes(dtype)) > kMaxOutputBytes) {
    refuse("the batch's output is more than 2^62 bytes");
  }
}

/// The image's own placements come first.
std::shared_ptr<const ImageProgram> make_program(const Part& part, const TileOrder& order) {
  auto program = std::make_shared<ImageProgram>();
  program->canvases = part.geometry->canvases;
  const std::int64_t tile = tile_elements(part.tile(), order);
  const std::int64_t end = (part.tiles_before + part.tiles()) * tile;
  place_grids(program->placements, *part.geometry, order, part.tiles_before * tile);
  place_zeros(program->placements, part.tile(), part.tiles_before, order, 0);
  place_zeros(program->placements, part.tile(), part.tiles_after, order, end);
  if (order.patch != 0) place_zeros(program->placements, {order.patch, order.patch}, part.patches_after, order, end);
  program->key = key_of(*program);
  return program;
}

/// Gives `tensor` its place after the plan's other tensors.
void append_tensor(PlanData& plan, TensorInfo tensor) {
  tensor.offset_bytes = plan.tensors.empty() ? 0 : round_up(plan.workload.output_bytes(), kTensorAlignment);
  plan.workload.buffers.push_back({tensor.offset_bytes, tensor.bytes});
  plan.tensors.push_back(std::move(tensor));
}

ImageInfo describe_image(const Part& part, const TensorPart& placed) {
  const Geometry& geometry = *part.geometry;
  return {.source = part.source,
          .resized = geometry.resized,
          .tile = placed.tile,
          .rows = geometry.rows,
          .cols = geometry.cols,
          .tiles = placed.tiles,
          .tokens = geometry.tokens,
          .tile_offset = placed.tile_offset,
          .offset_bytes = placed.offset_bytes,
          .bytes = placed.bytes};
}

/// Adds the tensor and the work that fills it, unless it would be empty.
void plan_tensor(PlanData& plan, const TensorRule& rule, const TileOrder& order, const PlanOptions& options) {
  Geometries geometries;
  std::vector<Part> parts = make_parts(rule, plan.recipe.data().match, plan.workload.sources, order, geometries);
  check_output_size(parts, order, options.dtype);
  TensorInfo tensor{.name = rule.name, .dtype = options.dtype};
  tensor.shape =
      options.padded ? pad(parts, rule.batching, order, options) : packed_shape(parts, order, rule.batching.ragged);
  if (options.padded) check_output_size(parts, order, options.dtype);
  if (rule.reshape && options.layout == Layout::native) rule.reshape(tensor.shape, plan);

  std::map<std::tuple<const Geometry*, std::int64_t, std::int64_t>, std::shared_ptr<const ImageProgram>> programs;
  std::int64_t tiles = 0;
  for (const Part& part : parts) {
    const auto source = static_cast<int>(tensor.parts.size());
    const TensorPart& placed =
        tensor.parts.emplace_back(TensorPart{.tile = part.tile(),
                                             .tiles = part.tiles(),
                                             .tile_offset = tiles + part.tiles_before,
                                             .offset_bytes = tensor.bytes,
                                             .bytes = elements_of(part, order) * element_bytes(options.dtype)});
    tiles = placed.tile_offset + placed.tiles + part.tiles_after;
    tensor.bytes += placed.bytes;
    if (plan.tensors.empty()) plan.images.push_back(describe_image(part, placed));
    if (placed.bytes == 0) continue;
    std::shared_ptr<const ImageProgram>& program = programs[{part.geometry, part.tiles_before, part.tiles_after}];
    if (!program) program = make_program(part, order);
    plan.workload.work.push_back({.source = source,
                                  .program = program,
                                  .values = rule.values.at(static_cast<std::size_t>(options.dtype)),
                                  .buffer = static_cast<int>(plan.tensors.size()),
                                  .offset_bytes = placed.offset_bytes,
                                  .bytes = placed.bytes});
  }
  if (tensor.bytes > 0) append_tensor(plan, std::move(tensor));
}

}  // namespace

Plan plan_batch(const Recipe& recipe, std::span<const Size> sizes, const std::optional<TileOrder>& order,
                const PlanOptions& options) {
  if (sizes.empty()) refuse("the batch is empty; a plan needs at least one image");
  check_samples(options.images_per_sample, std::ssize(sizes));
  const RecipeData& rules = recipe.data();
  PlanData plan{.recipe = recipe,
                .padded = options.padded,
                .images_per_sample = options.images_per_sample,
                .workload = {.dtype = options.dtype,
                             .channels = order.value_or(rules.tensors.front().order).channels,
                             .blend = rules.match == Match::torchvision ? Alpha::blend_float32 : Alpha::blend,
                             .sources = {sizes.begin(), sizes.end()}}};
  if (plan.images_per_sample.empty()) plan.images_per_sample.assign(sizes.size(), 1);
  for (const TensorRule& rule : rules.tensors) plan_tensor(plan, rule, order.value_or(rule.order), options);
  if (plan.tensors.size() > 1) std::ranges::stable_sort(plan.workload.work, {}, &Work::source);
  return Plan(std::move(plan));
}

Plan part_of(const Plan& plan, std::size_t image) {
  const PlanData& whole = plan.data();
  PlanData part{.recipe = whole.recipe,
                .images = {whole.images.at(image)},
                .workload = {.dtype = whole.workload.dtype,
                             .channels = whole.workload.channels,
                             .blend = whole.workload.blend,
                             .sources = {whole.workload.sources[image]}}};
  part.images.front().offset_bytes = 0;
  for (const TensorInfo& tensor : whole.tensors) {
    TensorPart own = tensor.parts[image];
    own.offset_bytes = 0;
    append_tensor(part, {.name = tensor.name,
                         .dtype = tensor.dtype,
                         .shape = {static_cast<std::int64_t>(own.bytes / element_bytes(tensor.dtype))},
                         .bytes = own.bytes,
                         .parts = {own}});
  }
  for (Work work : std::ranges::equal_range(whole.workload.work, static_cast<int>(image), {}, &Work::source)) {
    work.source = 0;
    work.offset_bytes = 0;
    part.workload.work.push_back(std::move(work));
  }
  return Plan(std::move(part));
}

std::size_t bytes_of_image(const Plan& plan, std::size_t image) {
  std::size_t bytes = 0;
  for (const TensorInfo& tensor : plan.tensors()) bytes += tensor.parts.at(image).bytes;
  return bytes;
}

}  // namespace tilefeed::detail
