#include "support/support.hpp"

#include <algorithm>
#include <cstring>

namespace tilefeed::test {

int between(Random& random, int low, int high) { return low + static_cast<int>(random() % (high - low + 1U)); }

ImageView Image::view() const {
  ImageView result = layout;
  result.data = bytes.data() + offset;
  return result;
}

Image noise_image(Size size, unsigned seed, PixelFormat format, int row_padding, int offset) {
  const bool planar = detail::is_planar(format);
  const int pixel = detail::pixel_bytes(format);
  const std::int64_t stride = std::int64_t{size.width} * pixel + row_padding;
  const std::int64_t plane = planar ? stride * size.height + row_padding : 0;
  Image image{.bytes = std::vector<std::uint8_t>(offset + 2 * plane + stride * size.height - row_padding),
              .offset = static_cast<std::size_t>(offset),
              .layout = {.size = size, .format = format, .row_stride_bytes = stride, .plane_stride_bytes = plane}};
  Random random(seed);
  std::generate(image.bytes.begin(), image.bytes.end(), [&] { return static_cast<std::uint8_t>(random()); });
  return image;
}

Image random_image(Size size, Random& random) {
  const auto format = static_cast<PixelFormat>(between(random, 0, 7));
  const int padding = between(random, 0, 1) * between(random, 0, 37);
  const int offset = between(random, 0, 1) * between(random, 0, 17);
  return noise_image(size, random(), format, padding, offset);
}

Image random_float_image(Size size, Random& random) {
  const auto format = static_cast<PixelFormat>(static_cast<int>(PixelFormat::gray_f32) + between(random, 0, 2));
  Image image = noise_image(size, 0, format, 4 * between(random, 0, 1) * between(random, 0, 9),
                            std::array{0, 0, 4, 1}[between(random, 0, 3)]);
  for (std::size_t at = image.offset; at < image.bytes.size(); at += sizeof(float)) {
    const float value = static_cast<float>(between(random, -999, 99'999)) / 777;
    std::memcpy(&image.bytes[at], &value, sizeof value);
  }
  return image;
}

std::vector<ImageView> views_of(const std::vector<Image>& images) {
  std::vector<ImageView> views(images.size());
  std::transform(images.begin(), images.end(), views.begin(), [](const Image& image) { return image.view(); });
  return views;
}

std::vector<Size> sizes_of(const std::vector<Image>& images) {
  std::vector<Size> sizes(images.size());
  std::transform(images.begin(), images.end(), sizes.begin(), [](const Image& image) { return image.layout.size; });
  return sizes;
}

Bytes reference_output(const Plan& plan, const std::vector<Image>& images) {
  Bytes output(plan.output_bytes(), std::byte{0x5a});
  run_reference(plan, views_of(images), output);
  return output;
}

testing::AssertionResult same_bits(const Plan& plan, const Bytes& actual, const Bytes& expected) {
  if (actual == expected) return testing::AssertionSuccess();
  return testing::AssertionFailure() << compare(plan, actual, expected);
}

}  // namespace tilefeed::test
