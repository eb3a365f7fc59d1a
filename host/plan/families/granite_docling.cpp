// GraniteDocling: the closest grid and a thumbnail, with a second budget of tiles for pages that look dense.
#include <algorithm>

#include "config/registry.hpp"
#include "plan/families/closest_grid.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kLongestGridSide = 16;

/// Each bound applies only if it is above 0.
struct DensePages {
  ClosestGrid tiling;
  double max_scale = 0;
  double min_aspect = 0;
  double max_aspect = 0;
};

class GraniteDocling final : public Family {
 public:
  GraniteDocling(ClosestGrid tiling, std::optional<DensePages> dense, int tile_width, int tokens_per_tile)
      : tiling_(std::move(tiling)),
        dense_(std::move(dense)),
        tile_width_(tile_width),
        tokens_per_tile_(tokens_per_tile) {}

  [[nodiscard]] Geometry geometry(Size source, Match match) const override {
    return (dense_ && is_dense(*dense_, source) ? dense_->tiling : tiling_).geometry(source, match, tokens_per_tile_);
  }

  /// This processor calls one tile a grid of 1 x 1.
  [[nodiscard]] std::vector<SideOutput> side_outputs(std::span<const ImageInfo> images) const override {
    return {per_image("rows", images, [](const ImageInfo& image) { return std::max(image.rows, 1); }),
            per_image("cols", images, [](const ImageInfo& image) { return std::max(image.cols, 1); })};
  }

 private:
  [[nodiscard]] bool is_dense(const DensePages& dense, Size source) const {
    const double aspect = static_cast<double>(source.width) / source.height;
    if (aspect <= dense.min_aspect || (dense.max_aspect > 0 && aspect > dense.max_aspect)) return false;
    return dense.max_scale <= 0 ||
           static_cast<double>(tiling_.grid(source).width) * tile_width_ / source.width < dense.max_scale;
  }

  ClosestGrid tiling_;
  std::optional<DensePages> dense_;
  int tile_width_;
  int tokens_per_tile_;
};

}  // namespace

RecipeData read_granite_docling(Config& config) {
  config.set_defaults(R"({"size": {"height": 512, "width": 512}, "resample": 3, "crop_to_patches": true,
      "min_patches": 1, "max_patches": 32, "dense_max_patches": 0, "dense_max_scale": 0.0, "dense_min_aspect": 0.0,
      "dense_max_aspect": 0.0, "image_seq_len": 64, "fine_route": false})");
  config.set_defaults(kClipStatistics);
  config.adopt("image_seq_len", "processor.image_seq_len");
  const Size tile = config.extent("size");
  const auto tiling_up_to = [&](int most) {
    const int least = most == 1 ? 1 : config.integer("min_patches", 0, most);
    return ClosestGrid(tile, config.filter(), least, most, kLongestGridSide);
  };

  const int most = config.flag("crop_to_patches") ? config.integer("max_patches", 1, kMaxGridTiles) : 1;
  const int most_dense = config.is_set("dense_max_patches") ? config.integer("dense_max_patches", 0, kMaxGridTiles) : 0;
  std::optional<DensePages> dense;
  if (most > 1 && most_dense != 0 && (config.number("dense_max_scale") > 0 || config.number("dense_min_aspect") > 0)) {
    dense = DensePages{tiling_up_to(most_dense), config.number("dense_max_scale"), config.number("dense_min_aspect"),
                       config.number("dense_max_aspect")};
  }
  const int tokens_per_tile = config.integer("image_seq_len") * (config.flag("fine_route") ? 4 : 1);
  return {.family = std::make_shared<GraniteDocling>(tiling_up_to(most), std::move(dense), tile.width, tokens_per_tile),
          .patch_size = read_tower_patch(config),
          .batching = {Padding::tiles_per_sample, Mask::tiles}};
}

}  // namespace tilefeed::detail
