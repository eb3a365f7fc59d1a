// Phi-4 multimodal: the image on white in a grid of tiles, after a thumbnail that is resized from the normalised grid.
#include <algorithm>

#include "models/float_steps.hpp"
#include "models/spec.hpp"
#include "plan/closest_grid.hpp"

namespace tilefeed::detail {
namespace {

constexpr std::array kWhite{255, 255, 255};
constexpr int kLeastSide = 10;

struct Phi4Tiling {
  int tile = 0;
  int patch = 0;
  int most = 0;
  ClosestGrid closest;
  TorchStep thumbnail;

  [[nodiscard]] int patches() const { return tile / patch; }

  [[nodiscard]] Size grid(Size source) const {
    const Size covering{ceil_div(source.width, tile), ceil_div(source.height, tile)};
    if (squares_in(covering, 1) <= most) return covering;
    const Size best = closest.grid(source);
    if (closest.has_rival(source, best)) {
      lack(
          "two grids of {} tiles are equally close to its shape, and the class picks by the order of a Python set; "
          "change dynamic_hd",
          best.width * best.height);
    }
    return best;
  }

  /// How many patches of the tile `index` count as shown, along a side of `tiles` where the image takes `length`.
  [[nodiscard]] int shown(int index, int tiles, int length) const {
    return std::clamp((tiles - index) * patches() - (tiles * tile - length) / patch, 0, patches());
  }

  /// The tower keeps every other patch of a tile. Each row of tokens ends with a separator.
  [[nodiscard]] std::int64_t tokens(Size grid, Size resized) const {
    constexpr int kThumbnailTokens = 256 + 16 + 1;
    const auto kept = [&](int tiles, int length) {
      std::int64_t count = 0;
      for (int i = 0; i < tiles; ++i) count += ceil_div(shown(i, tiles, length), 2);
      return count;
    };
    const std::int64_t across = kept(grid.width, resized.width);
    return kThumbnailTokens + (across == 0 ? 0 : (across + 1) * kept(grid.height, resized.height));
  }

  [[nodiscard]] Geometry geometry(Size source, Match match) const {
    const auto [cols, rows] = grid(source);
    const Size all = truncated(1.0 * cols * tile, 1.0 * rows * tile);
    const double across = static_cast<double>(all.width) / source.width;
    const double down = static_cast<double>(all.height) / source.height;
    const Size resized =
        across < down ? truncated(all.width, source.height * across) : truncated(source.width * down, all.height);
    if (std::min(resized.width, resized.height) < kLeastSide) {
      refuse("it would be resized to {}x{}; each side must be at least {}", resized.width, resized.height, kLeastSide);
    }
    return {.canvases = {resized_source(source, resized, Filter::bilinear, match),
                         thumbnail.of(window_of(0, resized, {0, 0, all.width, all.height}, kWhite), {tile, tile})},
            .grids = {{.canvas = 1}, {.cols = cols, .rows = rows, .colour = kWhite}},
            .tile = {tile, tile},
            .resized = resized,
            .rows = rows,
            .cols = cols,
            .tokens = tokens({cols, rows}, resized)};
  }

  /// It is 1 all over the thumbnail, and also over a tile of padding.
  [[nodiscard]] SideOutput mask(const PlanData& plan) const {
    const int side = patches();
    const ImageInfo& last = plan.images.back();
    const std::int64_t most_tiles = std::ranges::max(plan.images, {}, &ImageInfo::tiles).tiles;
    SideOutput result{"image_attention_mask", {last.tile_offset + last.tiles, side, side}, {}, SideType::f32};
    if (plan.padded) result.shape = {std::ssize(plan.images), most_tiles, side, side};
    result.values.assign((last.tile_offset + (plan.padded ? most_tiles : last.tiles)) * side * side, 1);
    for (const ImageInfo& image : plan.images) {
      auto value = result.values.begin() + (image.tile_offset + 1) * side * side;
      for (int i = 0; i < image.rows * image.cols; ++i) {
        const int width = shown(i % image.cols, image.cols, image.resized.width);
        const int height = shown(i / image.cols, image.rows, image.resized.height);
        for (int at = 0; at < side * side; ++at) *value++ = at % side < width && at / side < height ? 1 : 0;
      }
    }
    return result;
  }

  [[nodiscard]] std::vector<SideOutput> side_outputs(const PlanData& plan) const {
    return {per_image("image_sizes", plan,
                      [&](const ImageInfo& image) {
                        return std::array{image.rows * tile, image.cols * tile};
                      }),
            mask(plan), per_image("num_img_tokens", plan, [](const ImageInfo& image) { return image.tokens; })};
  }
};

RecipeData read_phi4(Config& config) {
  const Size size = config.extent("size");
  if (size.width != size.height || size.width > kMaxPatch)
    config.reject("size", "it must be a square, of 4096 at most");
  const int most = config.integer("dynamic_hd", 1, kMaxGridTiles);
  const Phi4Tiling tiling{
      size.width,
      config.integer("patch_size", 1, size.width),
      most,
      ClosestGrid(size, Filter::bilinear, 1, most, most),
      {config, TorchResize{.filter = config.filter(), .antialias = false}, read_normalized_floats(config)}};
  return {.tensors = {{.name = "image_pixel_values",
                       .geometry = std::bind_front(&Phi4Tiling::geometry, tiling),
                       .batching = {.padding = Padding::tiles_per_image}}},
          .side_outputs = std::bind_front(&Phi4Tiling::side_outputs, tiling),
          .patch_size = tiling.patch};
}

}  // namespace

std::vector<ModelSpec> phi4_specs() {
  return {
      {.classes = {"Phi4Multimodal"},
       .model_types = {{"phi4_multimodal"}},
       .summary = "A thumbnail of floats, then the image on white in the grid that covers it or is closest in shape",
       .defaults = {R"({"size": {"height": 448, "width": 448}, "resample": 3, "patch_size": 14, "dynamic_hd": 36})",
                    kHalfStatistics},
       .read = read_phi4,
       .only_torchvision = true,
       .stock = {.outputs = {{"image_pixel_values"},
                             {"image_sizes"},
                             {"image_attention_mask"},
                             {"num_img_tokens", Form::numbers}},
                 .pads = Pads::always}}};
}

}  // namespace tilefeed::detail
