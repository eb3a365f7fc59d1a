#include "tilefeed/kopitiam.hpp"

#include "api/buffers.hpp"
#include "plan/batch.hpp"
#include "tilefeed/resize.hpp"

namespace tilefeed {

Rgb8::Rgb8(int columns, int rows, std::vector<std::uint8_t> pixels)
    : width(columns), height(rows), data(std::move(pixels)) {
  detail::check_length(data.size(), {width, height}, 3);
}

ImageView Rgb8::view() const {
  detail::check_length(data.size(), {width, height}, 3);  // The fields are public, so they may have changed.
  return {.data = data.data(), .size = {width, height}};
}

int PreprocessConfig::grid() const {
  detail::check_side("image_size", image_size);
  detail::check_side("patch_size", patch_size);
  return image_size / patch_size;
}

std::int64_t PreprocessConfig::n_patches() const { return std::int64_t{grid()} * grid(); }

std::int64_t PreprocessConfig::patch_dim() const {
  detail::check_side("patch_size", patch_size);
  return std::int64_t{3} * patch_size * patch_size;
}

Rgb8 gray_to_rgb8(int width, int height, std::span<const std::uint8_t> gray) {
  const Size size{width, height};
  detail::check_length(gray.size(), size, 1);
  const Plan plan = make_resize_plan({&size, 1}, size);
  return {width, height, detail::run_to_vector<std::uint8_t>(plan, {gray.data(), size, PixelFormat::gray})};
}

Rgb8 resize_square(const Rgb8& image, int size) {
  const ImageView view = image.view();
  const Recipe recipe = Recipe::square({.size = size, .patch_size = 1});
  const Plan plan =
      detail::plan_batch(recipe, {&view.size, 1}, detail::TileOrder{.interleaved = true}, {.dtype = DType::u8});
  return {size, size, detail::run_to_vector<std::uint8_t>(plan, view)};
}

std::vector<float> preprocess(const Rgb8& image, const PreprocessConfig& config) {
  const ImageView view = image.view();
  const Recipe recipe = Recipe::square({.size = config.image_size,
                                        .patch_size = config.patch_size,
                                        .mean = {config.mean[0], config.mean[1], config.mean[2]},
                                        .std = {config.std[0], config.std[1], config.std[2]}});
  return detail::run_to_vector<float>(make_plan(recipe, {&view.size, 1}), view);
}

}  // namespace tilefeed
