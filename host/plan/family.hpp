// What a model family provides: geometry from a size, with no pixel touched and no layout chosen.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "plan/program.hpp"

namespace tilefeed::detail {

/// A grid of output tiles, in row-major order, that shows one canvas. What the canvas does not cover is filled.
struct Frame {
  int canvas = 0;
  int cols = 1;
  int rows = 1;
  int x = 0;  ///< Where the canvas starts in the grid.
  int y = 0;
  int fill = kFillColour;
  std::array<int, 3> colour{};
};

struct Geometry {
  std::vector<Canvas> canvases;
  std::vector<Frame> frames;  ///< In output order.
  Size tile;
  Size resized;
  int rows = 0;
  int cols = 0;
  std::int64_t tokens = 0;
};

class Family {
 public:
  virtual ~Family() = default;
  /// @throws std::invalid_argument, with the cause, where the model's own processor refuses the size.
  [[nodiscard]] virtual Geometry geometry(Size source, Match match) const = 0;
  /// Those that do not depend on padding. The plan adds the mask, and `tile_offsets` where padding is left out.
  [[nodiscard]] virtual std::vector<SideOutput> side_outputs(std::span<const ImageInfo> images) const = 0;
};

/// Far above any model's, and low enough that a block of patches has a side that fits an `int`.
inline constexpr int kMaxPatch = 4096;
inline constexpr int kMaxMerge = 256;

/// How the elements of one tile are ordered.
struct TileOrder {
  int channels = 3;
  int patch = 0;             ///< 0 for no patches.
  bool interleaved = false;  ///< The channel comes last, in the tile or in each patch.
  int merge = 1;             ///< Patches come in blocks of merge x merge. Not with a grid of tiles.
  int copies = 1;            ///< Each channel of a patch stands this many times in its row. Not with `interleaved`.
};

/// How a processor makes one tensor of its images, which is what `PlanOptions::padded` asks for. It pads with 0.0.
enum class Padding {
  none,              ///< [tiles, ...].
  tiles_per_image,   ///< [images, most tiles, ...].
  tiles_per_sample,  ///< [samples, most tiles, ...].
  patches,           ///< [images, Batching::max_patches, patch row].
  largest_tile,      ///< [tiles, 3, greatest height, greatest width], padded right and below.
};

/// The `pixel_attention_mask` of a padded batch.
enum class Mask {
  none,
  pixels,   ///< int64 [samples, tiles, height, width].
  tiles,    ///< bool [samples, tiles].
  patches,  ///< int32 [images, patches].
};

struct Batching {
  Padding padding = Padding::none;
  Mask mask = Mask::none;
  int max_patches = 0;
  bool ragged = false;  ///< The tile's size follows the image's, so packed patch rows have no dimension for tiles.
};

struct RecipeData {
  std::shared_ptr<const Family> family;
  Match match = Match::pillow13;
  Normalization normalization;  ///< As the config states it. `values` has what the match computes with.
  bool normalizes = true;       ///< `do_normalize`. To torchvision, off differs from mean 0 and std 1.
  int patch_size = 0;           ///< For `Layout::patches`; 0 if it is not known.
  TileOrder native_order{};
  Batching batching{};
  std::array<std::shared_ptr<const Values>, 4> values{};  ///< By DType. Recipe's constructor fills it.
  std::string settings{};                                 ///< `Recipe::settings`.
};

/// An int64 side output from `row_of(image)`: [images] if that is a number, or [images, n] if it is an array.
template <class RowOf>
SideOutput per_image(std::string name, std::span<const ImageInfo> images, RowOf row_of) {
  using Row = std::invoke_result_t<RowOf, const ImageInfo&>;
  SideOutput output{.name = std::move(name), .shape = {std::ssize(images)}, .values = {}};
  if constexpr (std::is_integral_v<Row>) {
    for (const ImageInfo& image : images) output.values.push_back(row_of(image));
  } else {
    output.shape.push_back(std::tuple_size_v<Row>);
    for (const ImageInfo& image : images) {
      for (const std::int64_t value : row_of(image)) output.values.push_back(value);
    }
  }
  return output;
}

/// @throws std::invalid_argument, naming the setting, if `value` is not in [1, kMaxSide].
void check_side(const char* name, int value);

/// A canvas that is the whole of its parent, before any pass.
Canvas whole(int parent, Size size);

/// Appends the passes that resize `canvas` to `target`, in the order that `match` runs them.
/// @throws std::invalid_argument if a side of `target` is not in [1, kMaxSide], or `match` lacks the filter.
void resize(Canvas& canvas, Size target, Filter filter, Match match);

/// Keeps only `window` of `canvas`, so that nothing outside it is computed.
void crop(Canvas& canvas, Rect window);

}  // namespace tilefeed::detail
