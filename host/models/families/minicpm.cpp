// MiniCPM-V and MiniCPM-OCR: an overview, then slices of about the same area, with all patches in one strip.
#include <algorithm>
#include <cmath>

#include "models/resize_step.hpp"
#include "models/spec.hpp"
#include "plan/closest_grid.hpp"
#include "plan/tiles.hpp"

namespace tilefeed::detail {
namespace {

/// How many times `unit` goes into `length`, to the nearest and at least once.
double units_in(double length, int unit) { return std::max(std::nearbyint(length / unit), 1.0); }

struct MiniCpmGeometry {
  int most_slices = 0;
  double resolution = 0;
  int block = 0;  ///< The side of the square that becomes one token.
  bool enlarges_small_images = true;
  Filter filter = Filter::bicubic;

  [[nodiscard]] Size view(double width, double height, bool enlarges) const {
    if (enlarges || height * width > resolution * resolution) {
      const double aspect = width / height;
      height = std::trunc(resolution / std::sqrt(aspect));
      width = std::trunc(height * aspect);
    }
    return truncated(units_in(width, block) * block, units_in(height, block) * block);
  }

  /// The grid closest in the logarithm of its shape, among those with about enough slices. A tie goes to more rows.
  [[nodiscard]] std::optional<Size> grid(Size source) const {
    const double needed = std::ceil(static_cast<double>(source.width) * source.height / (resolution * resolution));
    const int about = static_cast<int>(std::min<double>(needed, most_slices));
    if (about <= 1) return std::nullopt;
    std::vector<Size> grids;
    for (int slices = std::max(about - 1, 2); slices <= std::min(about + 1, most_slices); ++slices) {
      for (int rows = 1; rows <= slices; ++rows) {
        if (slices % rows == 0) grids.push_back({slices / rows, rows});
      }
    }
    const auto log_shape = [](Size size) { return std::log(static_cast<double>(size.width) / size.height); };
    return std::ranges::min(grids, {}, [&](Size each) {
      return std::pair{std::abs(log_shape(source) - log_shape(each)), -each.height};
    });
  }

  [[nodiscard]] Geometry operator()(Size source, Match match) const {
    const std::optional<Size> slices = grid(source);
    const Size size = view(source.width, source.height, !slices && enlarges_small_images);
    const Canvas overview = resized_source(source, size, filter, match);
    if (!slices) return one_tile(overview, squares_in(size, block));
    const Size slice = view(units_in(source.width, slices->width), units_in(source.height, slices->height), true);
    Geometry result = stretched_over(source, *slices, slice, filter, match);
    add_tile(result, overview);
    std::ranges::reverse(result.grids);
    result.rows = slices->height;
    result.cols = slices->width;
    result.tokens = squares_in(size, block) + squares_in(result.resized, block);
    return result;
  }
};

std::vector<SideOutput> minicpm_side_outputs(const PlanData& plan) {
  return {per_tile("target_sizes", plan, plan.recipe.data().patch_size, SideType::i32),
          per_image("grids", plan,
                    [](const ImageInfo& image) {
                      return std::array{image.rows, image.cols};
                    }),
          tiles_per_image("num_patches_per_image", plan)};
}

RecipeData read_minicpm(Config& config, bool enlarges_small_images) {
  if (!config.flag("do_resize")) config.lack("do_resize", "only a resize aligns the slices with the patches");
  const int patch = config.integer("patch_size", 1, kMaxPatch);
  const MiniCpmGeometry geometry{
      .most_slices = config.flag("slice_mode") ? config.integer("max_slice_nums", 0, kMaxGridTiles) : 0,
      .resolution = static_cast<double>(config.integer("scale_resolution")),
      .block = patch * (config.text("downsample_mode") == "4x" ? 2 : 4),
      .enlarges_small_images = enlarges_small_images,
      .filter = config.filter()};
  return {.tensors = {{.geometry = geometry,
                       .order = {.patch = patch, .strip = true},
                       .batching = {.ragged = true, .mixed = true}}},
          .side_outputs = minicpm_side_outputs,
          .patch_size = patch};
}

RecipeData read_ocr(Config& config) {
  const std::string upsize = config.text("small_image_upsize");
  if (upsize == "adaptive") config.lack("small_image_upsize", "the sizes would then depend on the pixels");
  return read_minicpm(config, upsize == "always");
}

}  // namespace

std::vector<ModelSpec> minicpm_specs() {
  const ModelSpec minicpm{
      .classes = {"MiniCPMV4_6"},
      .model_types = {{"minicpmv4_6"}, {"minicpmv4_7"}},
      .summary = "An overview, then slices of about the same area, as one strip of patches",
      .defaults = {R"({"resample": 3, "max_slice_nums": 9, "scale_resolution": 448, "patch_size": 14,
                       "slice_mode": true, "downsample_mode": "16x"})",
                   kHalfStatistics},
      .read = [](Config& config) { return read_minicpm(config, true); },
      .stock = {.outputs = {{"pixel_values", Form::strip},
                            {"target_sizes"},
                            {.name = "grids", .form = Form::numbers, .stays_a_list = true},
                            {.name = "num_patches_per_image", .form = Form::numbers, .stays_a_list = true}}}};
  ModelSpec ocr = minicpm;
  ocr.classes = {"MiniCPMOcr"};
  ocr.model_types = {{"minicpm_ocr"}};
  ocr.defaults.insert(ocr.defaults.begin(), R"({"downsample_mode": "4x", "small_image_upsize": "always"})");
  ocr.read = read_ocr;
  ocr.only_torchvision = true;
  ocr.stock.keeps_bytes = false;
  return {minicpm, ocr};
}

}  // namespace tilefeed::detail
