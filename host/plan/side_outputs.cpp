// The tensors that go with the pixels: a family's own, and those that describe the padding.
#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "plan/tiles.hpp"

namespace tilefeed {
namespace detail {
namespace {

/// The first two dimensions of a padded batch are slots, each for a tile or a patch.
SideOutput attention_mask(const PlanData& plan, const RecipeData& recipe) {
  const Batching& batching = recipe.tensors.front().batching;
  const std::vector<std::int64_t>& shape = plan.tensors.front().shape;
  if (batching.mask == Mask::canvases) return mask_of_canvases("pixel_attention_mask", plan, {shape[0], shape[1]});
  // As the processor's does, a mask of patches keeps its length even if unresized images have more of them.
  const std::int64_t slots = batching.mask == Mask::patches ? batching.max_patches : shape[1];
  SideOutput mask{.name = "pixel_attention_mask",
                  .shape = {shape[0], slots},
                  .values = std::vector<std::int64_t>(shape[0] * slots)};
  if (batching.mask == Mask::patches) {
    mask.type = SideType::i32;
    auto row = mask.values.begin();
    for (const Size tile : tile_sizes(plan)) {
      std::fill_n(row, std::min(squares_in(tile, recipe.patch_size), slots), 1);
      row += slots;
    }
    return mask;
  }
  for (const ImageInfo& image : plan.images) std::fill_n(mask.values.begin() + image.tile_offset, image.tiles, 1);
  if (batching.mask == Mask::tiles) {
    mask.type = SideType::boolean;
  } else {
    const Size tile = plan.images.front().tile;
    mask.shape.insert(mask.shape.end(), {tile.height, tile.width});
    mask.repeat = std::int64_t{tile.width} * tile.height;
  }
  return mask;
}

template <class Element>
void expand(const SideOutput& side, std::byte* output) {
  for (const std::int64_t value : side.values) {
    const auto element = static_cast<Element>(value);
    for (std::int64_t left = side.repeat; left > 0; --left, output += sizeof element) {
      std::memcpy(output, &element, sizeof element);
    }
  }
}

}  // namespace
}  // namespace detail

std::vector<SideOutput> Plan::side_outputs() const {
  const detail::RecipeData& recipe = data_->recipe.data();
  std::vector<SideOutput> outputs = recipe.side_outputs ? recipe.side_outputs(*data_) : std::vector<SideOutput>{};
  const detail::Batching& batching = recipe.tensors.front().batching;
  const detail::Padding padding = batching.padding;
  if (data_->padded) {
    if (batching.mask != detail::Mask::none) outputs.push_back(detail::attention_mask(*data_, recipe));
  } else if (padding == detail::Padding::tiles_per_image || padding == detail::Padding::tiles_per_sample ||
             padding == detail::Padding::largest_per_sample || padding == detail::Padding::images_per_sample) {
    outputs.push_back(
        detail::per_image("tile_offsets", *data_, [](const ImageInfo& image) { return image.tile_offset; }));
  }
  if (!data_->padded && batching.mixed && padding == detail::Padding::largest_per_sample) {
    outputs.push_back(detail::per_tile("tile_sizes", *data_, 1));
  }
  return outputs;
}

std::size_t SideOutput::bytes() const { return values.size() * repeat * element_bytes(type); }

void SideOutput::write(std::span<std::byte> output) const {
  if (output.size() < bytes()) detail::refuse("the output has {} bytes; {} needs {}", output.size(), name, bytes());
  if (type == SideType::i64) detail::expand<std::int64_t>(*this, output.data());
  if (type == SideType::i32) detail::expand<std::int32_t>(*this, output.data());
  if (type == SideType::f32) detail::expand<float>(*this, output.data());
  if (type == SideType::boolean) detail::expand<bool>(*this, output.data());
}

}  // namespace tilefeed
