#include "tilefeed/plan.hpp"

#include <algorithm>
#include <map>

#include "plan/error.hpp"
#include "plan/family.hpp"
#include "plan/layout.hpp"

namespace tilefeed {
namespace detail {
namespace {

/// Far above any memory, and low enough that no offset overflows.
constexpr std::size_t kMaxOutputBytes = std::size_t{1} << 62;

struct PlannedImage {
  ImageInfo info;
  std::shared_ptr<const ImageProgram> program;
};

PlannedImage plan_image(const RecipeData& recipe, Size size, const TileOrder& order, DType dtype) {
  if (std::min(size.width, size.height) < 1 || std::max(size.width, size.height) > kMaxSide) {
    refuse("each side must be from 1 to {}", kMaxSide);
  }
  Geometry geometry = recipe.family->geometry(size, recipe.match);
  ImageInfo info{.source = size,
                 .resized = geometry.resized,
                 .tile = geometry.tile,
                 .rows = geometry.rows,
                 .cols = geometry.cols,
                 .tokens = geometry.tokens};
  for (const Frame& frame : geometry.frames) info.tiles += frame.rows * frame.cols;
  info.bytes = element_bytes(dtype) * info.tiles;
  for (const std::int64_t extent : tile_shape(geometry.tile, order)) info.bytes *= extent;

  auto program = std::make_shared<ImageProgram>();
  program->placements = place(geometry, order);
  program->canvases = std::move(geometry.canvases);
  program->key = key_of(*program);
  return {info, std::move(program)};
}

}  // namespace

Plan plan_batch(const Recipe& recipe, std::span<const Size> sizes, const TileOrder& order, DType dtype) {
  if (sizes.empty()) refuse("the batch is empty; a plan needs at least one image");
  const RecipeData& settings = recipe.data();
  PlanData plan{
      .recipe = recipe, .values = settings.values.at(static_cast<std::size_t>(dtype)), .channels = order.channels};

  std::map<std::pair<int, int>, PlannedImage> by_size;
  std::int64_t tiles = 0;
  for (const Size size : sizes) {
    const auto [entry, is_new] = by_size.try_emplace({size.width, size.height});
    try {
      if (is_new) entry->second = plan_image(settings, size, order, dtype);
    } catch (const std::invalid_argument& error) {
      refuse("image {} ({}x{}): {}", plan.images.size(), size.width, size.height, error.what());
    }
    ImageInfo& info = plan.images.emplace_back(entry->second.info);
    info.tile_offset = tiles;
    info.offset_bytes = plan.output_bytes;
    tiles += info.tiles;
    plan.output_bytes += info.bytes;
    if (plan.output_bytes > kMaxOutputBytes) refuse("the batch's output is more than 2^62 bytes");
    plan.programs.push_back(entry->second.program);
  }
  plan.shape = tile_shape(plan.images.front().tile, order);
  plan.shape.insert(plan.shape.begin(), tiles);
  return Plan(std::move(plan));
}

}  // namespace detail

Plan make_plan(const Recipe& recipe, std::span<const Size> sizes, const PlanOptions& options) {
  const detail::RecipeData& settings = recipe.data();
  const Layout layout = options.layout == Layout::native ? settings.native_layout : options.layout;
  return detail::plan_batch(recipe, sizes, {.patch = layout == Layout::patches ? settings.patch_size : 0},
                            options.dtype);
}

Plan::Plan(detail::PlanData data) : data_(std::make_shared<const detail::PlanData>(std::move(data))) {}
DType Plan::dtype() const { return data_->values->dtype; }
const std::vector<std::int64_t>& Plan::shape() const { return data_->shape; }
std::size_t Plan::output_bytes() const { return data_->output_bytes; }
const std::vector<ImageInfo>& Plan::images() const { return data_->images; }
std::vector<SideOutput> Plan::side_outputs() const { return data_->recipe.data().family->side_outputs(data_->images); }

}  // namespace tilefeed
