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
}

/// `f16` and `bf16` are the `f32` value rounded to nearest even. `u8` is the resized byte, not normalised.
enum class DType { f32, f16, bf16, u8 };

constexpr std::size_t element_bytes(DType dtype) { return dtype == DType::f32 ? 4 : dtype == DType::u8 ? 1 : 2; }

enum class Layout {
  native,   ///< As the model's own processor gives it.
  chw,      ///< [tiles, 3, height, width].
  patches,  ///< [tiles, patches, 3 * patch * patch]: row-major patches, each in the order channel, y, x.
};

struct PlanOptions {
  DType dtype = DType::f32;
  Layout layout = Layout::native;
};

/// What one image of a batch becomes.
struct ImageInfo {
  Size source;
  Size resized;  ///< The image that the tiles are cut from.
  Size tile;
  int rows = 0;  ///< The grid of tiles; 0 x 0 if the image is not split.
  int cols = 0;
  int tiles = 0;            ///< The grid and the thumbnail.
  std::int64_t tokens = 0;  ///< Image tokens in the prompt.
  std::int64_t tile_offset = 0;
  std::size_t offset_bytes = 0;  ///< Where its part of the output starts.
  std::size_t bytes = 0;
};

/// A small integer tensor that goes with the pixels, such as `rows`.
struct SideOutput {
  std::string name;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> values;
};

/// Everything about a batch that follows from its sizes. Immutable, cheap to copy, and safe to share between threads.
class Plan {
 public:
  [[nodiscard]] DType dtype() const;
  /// The shape of `pixel_values`, which is contiguous.
  [[nodiscard]] const std::vector<std::int64_t>& shape() const;
  [[nodiscard]] std::size_t output_bytes() const;
  [[nodiscard]] const std::vector<ImageInfo>& images() const;
  [[nodiscard]] std::vector<SideOutput> side_outputs() const;

  /// For the library's own use.
  explicit Plan(detail::PlanData data);
  [[nodiscard]] const detail::PlanData& data() const { return *data_; }

 private:
  std::shared_ptr<const detail::PlanData> data_;
};

/// Plans a batch. Touches no pixel.
/// @throws std::invalid_argument if the batch is empty, or the recipe refuses a size or the options.
Plan make_plan(const Recipe& recipe, std::span<const Size> sizes, const PlanOptions& options = {});

}  // namespace tilefeed
