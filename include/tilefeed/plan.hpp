#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tilefeed/image.hpp"
#include "tilefeed/recipe.hpp"

namespace tilefeed {

namespace detail {
struct PlanData;
struct Workload;
}  // namespace detail

/// `f16` and `bf16` are the `f32` value rounded to nearest even. `u8` is the resized byte, not normalised.
enum class DType { f32, f16, bf16, u8 };

constexpr std::size_t element_bytes(DType dtype) { return dtype == DType::f32 ? 4 : dtype == DType::u8 ? 1 : 2; }

enum class Layout {
  native,   ///< The order of elements that the model's own processor gives.
  chw,      ///< Each tile is [3, height, width].
  patches,  ///< Each tile is [patches, 3 * patch * patch]: row-major patches, each in the order channel, y, x.
};

struct PlanOptions {
  DType dtype = DType::f32;
  Layout layout = Layout::native;
  /// Shapes the batch as Hugging Face does, with its zeros and masks. Otherwise the images' tiles are packed.
  bool padded = false;
  /// For a processor that pads by sample, as Idefics3's does: `{0, 2}` is `[[], [a, b]]`. Empty means one image each.
  std::vector<int> images_per_sample{};
};

/// What one image of a batch becomes. The tiles and the bytes are those in the plan's first tensor.
struct ImageInfo {
  Size source;
  Size resized;  ///< The image that the tiles are cut from.
  /// The size of a tile, with its padding if any. A model that does not split images has one tile for each image.
  Size tile;
  int rows = 0;  ///< The grid of tiles; 0 x 0 if the image is not split.
  int cols = 0;
  int tiles = 0;                 ///< The number of tiles: those of the grid, plus the thumbnail.
  std::int64_t tokens = 0;       ///< Image tokens in the prompt.
  std::int64_t tile_offset = 0;  ///< The index of its first tile in the output, where tiles of padding count.
  std::size_t offset_bytes = 0;  ///< Where its part of the output starts. Padding belongs to a neighbouring image.
  std::size_t bytes = 0;
};

/// What one image adds to one tensor. The fields mean what they do in ImageInfo.
struct TensorPart {
  Size tile;
  int tiles = 0;
  std::int64_t tile_offset = 0;
  std::size_t offset_bytes = 0;  ///< From the start of the tensor.
  std::size_t bytes = 0;
};

/// A contiguous tensor of pixels, under Hugging Face's name. Most models have only `pixel_values`.
struct TensorInfo {
  std::string name;
  DType dtype = DType::f32;
  std::vector<std::int64_t> shape;
  std::size_t offset_bytes = 0;  ///< In the plan's output. It is a multiple of 256, and the gap before is not written.
  std::size_t bytes = 0;
  std::vector<TensorPart> parts;  ///< One for each image.
};

/// Memory for each of a plan's tensors, for a caller who does not want them in one block.
using Outputs = std::span<const std::span<std::byte>>;

/// `f32` is for the few outputs whose whole numbers Hugging Face gives as floats.
enum class SideType { i64, i32, boolean, f32 };

constexpr std::size_t element_bytes(SideType type) {
  return type == SideType::i64 ? 8 : type == SideType::boolean ? 1 : 4;
}

/// An integer tensor that goes with the pixels, such as `image_grid_thw`, under Hugging Face's name and type.
struct SideOutput {
  std::string name;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> values;  ///< In row-major order. Each stands for `repeat` elements.
  SideType type = SideType::i64;
  std::int64_t repeat = 1;  ///< Above 1 only for a mask of pixels, which has one value for each tile.

  [[nodiscard]] std::size_t bytes() const;
  /// Writes the whole tensor, as `type`, to host memory.
  /// @throws std::invalid_argument if `output` is smaller than `bytes()`.
  void write(std::span<std::byte> output) const;
};

/// Everything about a batch that follows from its sizes. Immutable, cheap to copy, and safe to share between threads.
class Plan {
 public:
  [[nodiscard]] DType dtype() const;
  /// The shape of the first tensor. Packed planar tiles of different sizes give one dimension.
  [[nodiscard]] const std::vector<std::int64_t>& shape() const;
  /// The size of the memory that holds all the tensors.
  [[nodiscard]] std::size_t output_bytes() const;
  /// As in the stock processor's result, a tensor to which no image adds anything is left out.
  [[nodiscard]] const std::vector<TensorInfo>& tensors() const;
  [[nodiscard]] const std::vector<ImageInfo>& images() const;
  [[nodiscard]] std::vector<SideOutput> side_outputs() const;

  /// For the library's own use.
  explicit Plan(detail::PlanData data);
  [[nodiscard]] const detail::PlanData& data() const { return *data_; }
  [[nodiscard]] const detail::Workload& workload() const { return *workload_; }

 private:
  std::shared_ptr<const detail::PlanData> data_;
  const detail::Workload* workload_;  // A part of `data_`, and all that the back ends know of it.
};

/// Plans a batch. Touches no pixel.
/// @throws std::invalid_argument if the batch is empty, or the recipe refuses a size or the options, or the
/// samples do not add up to the batch.
Plan make_plan(const Recipe& recipe, std::span<const Size> sizes, const PlanOptions& options = {});

}  // namespace tilefeed
