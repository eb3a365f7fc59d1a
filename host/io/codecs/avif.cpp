// AVIF through libavif, with Pillow's settings. Of an animation this gives the first frame.
#include <avif/avif.h>
#include <fmt/core.h>

#include <memory>

#include "io/codec.hpp"
#include "io/codecs/bytes.hpp"
#include "io/codecs/canvas.hpp"
#include "io/orientation.hpp"

namespace tilefeed::io {
namespace {

using Decoder = std::unique_ptr<avifDecoder, decltype(&avifDecoderDestroy)>;

void check_avif(avifResult result) {
  if (result == AVIF_RESULT_OK) return;
  const char* cause =
      result == AVIF_RESULT_TRUNCATED_DATA ? "truncated" : "damaged, or of a kind that is not supported";
  throw DecodeError(fmt::format("the AVIF is {} ({})", cause, avifResultToString(result)));
}

/// Reads all but the pixels. `file` must outlive the decoder.
Decoder open_avif(std::string_view file) {
  Decoder decoder(avifDecoderCreate(), avifDecoderDestroy);
  if (!decoder) throw std::bad_alloc();
  // Many real files break these two rules, and Pillow reads them.
  decoder->strictFlags &= ~(AVIF_STRICT_CLAP_VALID | AVIF_STRICT_PIXI_REQUIRED);
  check_avif(avifDecoderSetIOMemory(decoder.get(), unsigned_data(file), file.size()));
  check_avif(avifDecoderParse(decoder.get()));
  return decoder;
}

Size size_of(const avifImage& image) { return {static_cast<int>(image.width), static_cast<int>(image.height)}; }

/// The file's own turn and mirror replace the orientation in its EXIF. XMP counts only if neither says anything.
int avif_orientation(const avifImage& image) {
  // By the quarter turns to the left, and then by the mirror: none, top to bottom, or left to right.
  constexpr std::array<std::array<int, 3>, 4> kOrientations{{{1, 4, 2}, {8, 5, 7}, {3, 2, 4}, {6, 7, 5}}};
  const auto [axis] = image.imir;  // Releases of libavif differ in its name.
  const int turns = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0 ? image.irot.angle % 4 : 0;
  const int own = kOrientations[turns][(image.transformFlags & AVIF_TRANSFORM_IMIR) != 0 ? 1 + axis % 2 : 0];
  const auto text = [](const avifRWData& data) {
    return std::string_view(reinterpret_cast<const char*>(data.data), data.size);
  };
  return own != 1 || find_orientation(text(image.exif), {}) != 1 ? own
                                                                 : find_orientation(text(image.exif), text(image.xmp));
}

std::vector<Header> read_avif_headers(Source& source, const ReadOptions& /*options*/) {
  const Decoder decoder = open_avif(source.whole());
  return {{.size = size_of(*decoder->image), .orientation = avif_orientation(*decoder->image)}};
}

DecodedImage read_avif_pixels(Source& source, const Header& header, const ReadOptions& options) {
  const Decoder decoder = open_avif(source.whole());
  expect_size(header, size_of(*decoder->image));
  check_avif(avifDecoderNextImage(decoder.get()));
  const avifImage& image = *decoder->image;
  if (size_of(image) != header.size)
    throw DecodeError("the AVIF is damaged (its picture is not of the size that it states)");
  const bool has_alpha = decoder->alphaPresent != 0;
  const bool is_gray = !has_alpha && image.yuvFormat == AVIF_PIXEL_FORMAT_YUV400;

  Canvas canvas(header.size, is_gray ? 1 : 3, options);
  avifRGBImage rgb{};
  avifRGBImageSetDefaults(&rgb, &image);
  rgb.depth = 8;
  rgb.format = has_alpha ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
  rgb.avoidLibYUV = static_cast<avifBool>(is_gray);  // Pillow asks for gray, which libavif computes itself.
  rgb.rowBytes = image.width * (has_alpha ? 4 : 3);
  std::vector<std::uint8_t> converted(has_alpha || is_gray ? std::size_t{rgb.rowBytes} * image.height : 0);
  rgb.pixels = converted.empty() ? canvas.row(0) : converted.data();
  check_avif(avifImageYUVToRGB(&image, &rgb));
  for (int y = 0; y < header.size.height; ++y) {
    const std::uint8_t* row = rgb.pixels + std::size_t{rgb.rowBytes} * y;
    if (has_alpha) canvas.put_with_alpha(y, row);
    for (std::size_t x = 0; is_gray && x < image.width; ++x) canvas.row(y)[x] = row[3 * x];
  }
  return canvas.finish();
}

}  // namespace

const Codec kAvif{.read_headers = read_avif_headers, .read_pixels = read_avif_pixels};

}  // namespace tilefeed::io
