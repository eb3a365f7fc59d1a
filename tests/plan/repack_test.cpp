#include "program/repack.hpp"

#include "program/repack_crew.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

using detail::Alpha;
using detail::StridedImage;

std::vector<std::uint8_t> pixel_by_pixel(const StridedImage& image) {
  std::vector<std::uint8_t> bytes;
  for (int y = 0; y < image.size.height; ++y) {
    for (int x = 0; x < image.size.width; ++x) {
      const std::uint8_t* pixel = image.data + y * image.row_stride + x * image.pixel_stride;
      const int opacity = image.blends() ? pixel[image.alpha_offset] : 255;
      for (int channel = 0; channel < image.repacked_channels(); ++channel) {
        bytes.push_back((2 * (pixel[channel * image.channel_stride] * opacity + 255 * (255 - opacity)) + 255) / 510);
      }
    }
  }
  return bytes;
}

TEST(Repack, AnyRunOfAnyImageIsItsPixelsInOrder) {
  Random random(1);
  for (int trial = 0; trial < 400; ++trial) {
    Image image = random_image({between(random, 1, 300), between(random, 1, 4)}, random);
    // Mostly opaque, so that runs of both kinds are long.
    for (std::uint8_t& byte : image.bytes) byte = trial % 4 != 0 || between(random, 0, 99) == 0 ? byte : 255;
    StridedImage strided = detail::strided_image(image.view());
    strided.alpha = trial % 2 == 0 ? Alpha::blend : Alpha::drop;
    const std::vector<std::uint8_t> whole = pixel_by_pixel(strided);
    const int pixels = strided.size.width * strided.size.height;
    const std::ptrdiff_t first = between(random, 0, pixels - 1);
    const std::ptrdiff_t count = between(random, 1, pixels - static_cast<int>(first));
    const int channels = strided.repacked_channels();
    std::vector<std::uint8_t> part(count * channels);
    detail::repack(strided, first, count, part.data());
    ASSERT_TRUE(std::equal(part.begin(), part.end(), whole.begin() + first * channels)) << trial;
  }
}

TEST(RepackThreads, EachOrderIsCompleteWhenItIsCollected) {
  const Image image = noise_image({701, 500}, 1, PixelFormat::rgba, 3);
  const StridedImage strided = detail::strided_image(image.view());
  const std::vector<std::uint8_t> expected = pixel_by_pixel(strided);
  std::vector outputs(6, std::vector<std::uint8_t>(expected.size()));
  detail::RepackCrew crew(4);
  for (std::vector<std::uint8_t>& output : outputs) crew.add(strided, 0, std::int64_t{701} * 500, output.data());
  for (int i = 0; i < 4; ++i) {  // The last two are dropped with the crew.
    crew.collect();
    EXPECT_TRUE(outputs[i] == expected) << i;
  }
}

}  // namespace
}  // namespace tilefeed::test
