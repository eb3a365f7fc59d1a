// The output of Qwen2-VL and the classes like it: a row for each patch of each image, and each image's grid of patches.
#pragma once

#include "models/area_step.hpp"
#include "models/spec.hpp"

namespace tilefeed::detail {

/// What a class's rule makes of an image's size.
struct Fitted {
  Size resized;
  std::optional<Size> filled{};  ///< If set, black is added to the right and below, up to this size.
};

struct PatchRows {
  TileOrder order;
  int merge = 1;     ///< A token stands for merge x merge patches, even if the order does not keep them together.
  int multiple = 0;  ///< What must divide each side of an image that is not resized.
  std::function<Fitted(Size source)> fit{};  ///< Empty to keep the size.
  Filter filter = Filter::bicubic;
  /// The tokens for so many columns and rows of patches. If empty, there is one for every merge x merge.
  std::function<std::int64_t(Size patches)> tokens{};
  bool flat_patches = true;  ///< A patch is one row. Otherwise it is [channels, height, width].

  [[nodiscard]] int block() const { return order.patch * merge; }
  /// Resizes as Qwen2-VL does.
  void fit_to(AreaBounds area);
  /// Its side output is `image_grid_thw`.
  [[nodiscard]] RecipeData recipe() const;
};

enum class PatchOrder {
  blocks,  ///< The patches of one token come together.
  rows,
};

/// Reads `patch_size`, `merge_size`, and `temporal_patch_size` if the class has it.
PatchRows read_patch_rows(const Config& config, PatchOrder order, bool has_frames = true);

/// `patch_size` times `merge_size`, and for torchvision times `patch_expand_factor`, which Pillow's classes ignore.
int read_expanded_block(const Config& config, const PatchRows& rows);

/// Pillow's classes convert to float32 as they cut the patches, and torchvision's do not.
StockClass patch_rows_stock(bool only_torchvision = false);

}  // namespace tilefeed::detail
