// Seeded images, hand-made plans and checks that every back end's tests share.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <random>
#include <vector>

#include "program/arguments.hpp"
#include "tilefeed/tilefeed.hpp"

namespace tilefeed::test {

using Bytes = std::vector<std::byte>;
using Random = std::mt19937;

/// Uniform in [low, high], and the same with every standard library.
int between(Random& random, int low, int high);

/// Host pixels whose allocation ends with their last byte, so that a sanitizer sees any read past it.
struct Image {
  std::vector<std::uint8_t> bytes;
  std::size_t offset = 0;
  ImageView layout;  ///< Without its pointer.

  [[nodiscard]] ImageView view() const;
};

/// Noise reaches both clamps, and hides no wrong tap.
Image noise_image(Size size, unsigned seed, PixelFormat format = PixelFormat::rgb, int row_padding = 0, int offset = 0);

/// Noise in a random format, stride and alignment.
Image random_image(Size size, Random& random);

/// The same in a format of floats.
Image random_float_image(Size size, Random& random);

std::vector<ImageView> views_of(const std::vector<Image>& images);
std::vector<Size> sizes_of(const std::vector<Image>& images);

struct Batch {
  Plan plan;
  std::vector<Image> images;
};

/// A small ragged batch that uses what a Plan can say, whether or not a family does: every filter, crops, regions,
/// child canvases, fills, copies, element orders, two tensors, and sources with no work or repeated work, in a random
/// dtype and normalisation. `with_floats` makes most of its canvases compute in floats, and some batches' images
/// hold floats.
Batch random_batch(unsigned seed, bool with_floats = false);

Bytes reference_output(const Plan& plan, const std::vector<Image>& images);

testing::AssertionResult same_bits(const Plan& plan, const Bytes& actual, const Bytes& expected);

/// Matches a callable that throws std::invalid_argument with `text` in its message.
inline auto refuses(const std::string& text) {
  return testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(text));
}

}  // namespace tilefeed::test
