// What a recipe and a plan hold. A model's reader fills in the first, and `plan_batch` turns it into the second.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plan/geometry.hpp"
#include "program/workload.hpp"

namespace tilefeed::detail {

/// Far above any model's, and low enough that a block of patches has a side that fits an `int`.
inline constexpr int kMaxPatch = 4096;
inline constexpr int kMaxMerge = 256;

/// How the elements of one tile are ordered.
struct TileOrder {
  int channels = 3;
  int patch = 0;              ///< 0 for no patches.
  bool interleaved = false;   ///< The channel comes last, in the tile or in each patch.
  int merge = 1;              ///< Patches come in blocks of merge x merge. Not with a grid of tiles.
  int copies = 1;             ///< Each channel of a patch, or each value if `interleaved`, stands this many times.
  bool copies_first = false;  ///< The copies are of the whole patch, so the order is copy, channel, pixel.
  bool reversed = false;      ///< Blue comes first. Red still has the first mean and std.
  bool strip = false;         ///< All the patches of an image stand side by side, as [3, patch, patches * patch].
  /// Each patch row starts with the patch's row and column, counted from 1. Only for one tile that is not `reversed`.
  bool numbered = false;
};

/// How a processor makes one tensor of its images, which is what `PlanOptions::padded` asks for. It pads with 0.0.
enum class Padding {
  none,                ///< [tiles, ...].
  tiles_per_image,     ///< [images, most tiles, ...].
  tiles_per_sample,    ///< [samples, most tiles, ...].
  patches,             ///< [tiles, Batching::max_patches, patch row].
  largest_tile,        ///< [tiles, 3, greatest height, greatest width], padded right and below.
  largest_per_sample,  ///< [samples, most tiles, 3, greatest height, greatest width].
  images_per_sample,   ///< [samples, most images, Batching::max_tiles, ...].
};

/// The `pixel_attention_mask` of a padded batch.
enum class Mask {
  none,
  pixels,    ///< int64 [samples, tiles, height, width].
  tiles,     ///< bool [samples, tiles].
  patches,   ///< int32 [tiles, patches].
  canvases,  ///< As `pixels`, but 1 only where a tile shows its canvas.
};

struct Batching {
  Padding padding = Padding::none;
  Mask mask = Mask::none;
  int max_patches = 0;
  bool ragged = false;  ///< The tile's size follows the image's, so packed patch rows have no dimension for tiles.
  bool mixed = false;   ///< One image's tiles may differ in size. Patches are then not merged.
  int max_tiles = 0;
};

struct PlanData;

/// How images become one of a model's tensors of pixels.
struct TensorRule {
  std::string name = "pixel_values";
  /// Touches no pixel. It throws std::invalid_argument, with the cause, for a size that the stock processor refuses.
  std::function<Geometry(Size source, Match match)> geometry;
  TileOrder order{};  ///< For `Layout::native`.
  Batching batching{};
  /// Regroups the dimensions of `Layout::native` as the stock processor does, without moving an element. Of `plan`,
  /// only `padded`, `images_per_sample` and `workload.sources` are filled in by then.
  std::function<void(std::vector<std::int64_t>& shape, const PlanData& plan)> reshape{};
  /// As the config states it. Nothing means the recipe's.
  std::optional<Normalization> normalization{};
  /// For a class that has float operations of its own. `stated` is the normalisation as the config states it.
  std::function<Values(const Normalization& stated, DType dtype)> own_values{};
  /// For a class that sizes each image by the others. In a padded batch, it gives what replaces `geometry`, and no
  /// other padding follows.
  std::function<std::function<Geometry(Size, Match)>(std::span<const Size> batch)> in_batch{};
  /// If set, it replaces `geometry` for an image whose sample has other images too.
  std::function<Geometry(Size source, Match match)> among_several{};
  std::array<std::shared_ptr<const Values>, 4> values{};  ///< By DType. Recipe's constructor fills it.
};

struct RecipeData {
  /// `ImageInfo`, with its count of tokens, comes from the first.
  std::vector<TensorRule> tensors;
  /// The model's own integer outputs, if it has any. The plan adds the first tensor's mask or `tile_offsets`.
  std::function<std::vector<SideOutput>(const PlanData& plan)> side_outputs{};
  int patch_size = 0;  ///< For `Layout::patches`; 0 if it is not known.
  Match match = Match::pillow13;
  Normalization normalization{};  ///< As the config states it. `values` has what the match computes with.
  bool normalizes = true;         ///< `do_normalize`. To torchvision, off differs from a mean of 0 and a std of 1.
  /// The type of the stock class's pixels, where the class does not follow the base class's rule.
  std::optional<DType> stock_dtype{};
  bool refuses_blend = false;  ///< `Workload::refuses_blend`.
  bool takes_floats = false;   ///< `Workload::has_float_sources`.
  /// Given the path of a PNG or GIF with one transparent colour, the stock class turns that colour white.
  bool whitens_key = false;
  std::string settings{};  ///< `Recipe::settings`.
};

struct PlanData {
  Recipe recipe;
  bool padded = false;
  std::vector<int> images_per_sample{};  ///< Each image is a sample, unless the options say otherwise.
  std::vector<ImageInfo> images;
  std::vector<TensorInfo> tensors;  ///< One for each of the workload's buffers.
  Workload workload;
};

/// NumPy's name.
inline const char* name_of(SideType type) {
  return std::array{"int64", "int32", "bool", "float32"}.at(static_cast<std::size_t>(type));
}

/// An int64 side output from `row_of(image)`: [images] if that is a number, or [images, n] if it is an array.
template <class RowOf>
SideOutput per_image(std::string name, const PlanData& plan, RowOf row_of) {
  using Row = std::invoke_result_t<RowOf, const ImageInfo&>;
  SideOutput output{.name = std::move(name), .shape = {std::ssize(plan.images)}, .values = {}};
  if constexpr (std::is_integral_v<Row>) {
    for (const ImageInfo& image : plan.images) output.values.push_back(row_of(image));
  } else {
    output.shape.push_back(std::tuple_size_v<Row>);
    for (const ImageInfo& image : plan.images) {
      for (const std::int64_t value : row_of(image)) output.values.push_back(value);
    }
  }
  return output;
}

}  // namespace tilefeed::detail
