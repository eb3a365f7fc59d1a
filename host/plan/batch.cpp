#include "plan/batch.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "base/error.hpp"
#include "plan/layout.hpp"
#include "plan/padding.hpp"

namespace tilefeed::detail {
namespace {

/// Enough for any vector load, and what cudaMalloc gives.
constexpr std::size_t kTensorAlignment = 256;

using GeometryRule = decltype(TensorRule::geometry);
using Geometries = std::map<std::tuple<int, int, bool>, Geometry>;  // By size, and whether `among_several` made it.

/// @throws std::invalid_argument if the size is out of range, or the family or the order refuses it.
Geometry checked_geometry(const GeometryRule& rule, Match match, Size size, const TileOrder& order) {
  if (std::min(size.width, size.height) < 1 || std::max(size.width, size.height) > kMaxSide) {
    refuse("each side must be from 1 to {}", kMaxSide);
  }
  Geometry geometry = rule(size, match);
  if (const std::int64_t tiles = count_tiles(geometry); tiles > std::numeric_limits<int>::max()) {
    refuse("it would have {} tiles; the most is {}", tiles, std::numeric_limits<int>::max());
  }
  tile_shape(geometry.tile, order);
  for (const Grid& grid : geometry.grids) tile_shape(tile_of(geometry, grid), order);
  return geometry;
}

std::vector<Part> make_parts(const GeometryRule& usual, const GeometryRule& among_several, const PlanData& plan,
                             const TileOrder& order, Geometries& geometries) {
  std::vector<bool> company;
  for (const int images : plan.images_per_sample) company.insert(company.end(), images, images > 1 && among_several);
  const Match match = plan.recipe.data().match;
  std::vector<Part> parts;
  for (const Size size : plan.workload.sources) {
    const bool has_company = company[parts.size()];
    const auto [entry, is_new] = geometries.try_emplace({size.width, size.height, has_company});
    try {
      if (is_new) entry->second = checked_geometry(has_company ? among_several : usual, match, size, order);
    } catch (const Lacking& error) {
      lack("image {} ({}x{}): {}", parts.size(), size.width, size.height, error.what());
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

/// In `double`, which cannot overflow, so that the exact sums that follow cannot either.
void check_output_size(std::span<const Part> parts, const TileOrder& order, DType dtype) {
  const auto elements_in = [&](std::int64_t count, Size tile) {
    return static_cast<double>(count) * tile.width * tile.height * order.channels * order.copies;
  };
  double elements = 0;
  for (const Part& part : parts) {
    elements += elements_in(part.tiles_before + part.tiles_after, part.tile());
    for (const Grid& grid : part.geometry->grids) {
      elements += part.patches_per_tile == 0
                      ? elements_in(tiles_in(grid), tile_of(*part.geometry, grid))
                      : elements_in(part.patches_per_tile, {order.patch, order.patch}) * grid.rows * grid.cols;
    }
  }
  if (elements * static_cast<double>(element_bytes(dtype)) > kMaxOutputBytes) {
    refuse("the batch's output is more than 2^62 bytes");
  }
}

/// torchvision resizes an image of floats as floats, and normalises the results with the operations that make `values`.
void take_floats(ImageProgram& program, const Values& values) {
  program.has_float_source = true;
  for (Canvas& canvas : program.canvases) {
    Floats floats = canvas.floats.value_or(Floats{});
    floats.after = floats.after.value_or(values.normalization);
    canvas.floats = floats;
  }
}

/// The image's own placements come first. `float_values` is null unless the image holds floats.
std::shared_ptr<const ImageProgram> make_program(const Part& part, const TileOrder& order, const Values* float_values) {
  auto program = std::make_shared<ImageProgram>();
  program->canvases = part.geometry->canvases;
  if (float_values != nullptr) take_floats(*program, *float_values);
  const std::int64_t tile = tile_elements(part.tile(), order);
  const std::int64_t end = (part.tiles_before + part.tiles()) * tile;
  const Size patch{order.patch, order.patch};
  const std::int64_t slot = part.patches_per_tile * tile_elements(patch, order);
  place_grids(program->placements, *part.geometry, order, part.tiles_before * tile, slot);
  place_zeros(program->placements, part.tile(), part.tiles_before, order, 0);
  place_zeros(program->placements, part.tile(), part.tiles_after, order, end);
  if (slot != 0) {
    std::int64_t start = 0;
    for (const Size size : tile_sizes(*part.geometry)) {
      const std::int64_t missing = part.patches_per_tile - squares_in(size, order.patch);
      place_zeros(program->placements, patch, missing, order, start + tile_elements(size, order));
      start += slot;
    }
  }
  program->key = key_of(*program);
  return program;
}

void check_bytes(const ImageProgram& program, std::string_view tensor) {
  if (std::ranges::any_of(program.canvases,
                          [](const Canvas& canvas) { return canvas.floats && canvas.floats->after; })) {
    refuse("{} is made from floats, so it has no bytes to give as u8; choose f32, f16 or bf16", tensor);
  }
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
  const bool by_batch = options.padded && rule.in_batch;
  const GeometryRule geometry = by_batch ? rule.in_batch(plan.workload.sources) : rule.geometry;
  std::vector<Part> parts = make_parts(geometry, rule.among_several, plan, order, geometries);
  check_output_size(parts, order, options.dtype);
  TensorInfo tensor{.name = rule.name, .dtype = options.dtype};
  tensor.shape = options.padded && !by_batch ? pad(parts, rule.batching, order, plan.images_per_sample)
                                             : packed_shape(parts, order, rule.batching);
  if (options.padded) check_output_size(parts, order, options.dtype);
  if (rule.reshape && options.layout == Layout::native) rule.reshape(tensor.shape, plan);

  std::map<std::tuple<const Geometry*, std::int64_t, std::int64_t>, std::shared_ptr<const ImageProgram>> programs;
  const Values* float_values = plan.workload.has_float_sources ? rule.values.front().get() : nullptr;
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
    if (!program) program = make_program(part, order, float_values);
    if (options.dtype == DType::u8) check_bytes(*program, rule.name);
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
                             .refuses_blend = rules.refuses_blend,
                             .has_float_sources = rules.takes_floats,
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
                             .refuses_blend = whole.workload.refuses_blend,
                             .has_float_sources = whole.workload.has_float_sources,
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
