// WebP through libwebp. As a page, an animation is its first frame on its canvas.
#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "io/animation.hpp"
#include "io/codecs/bytes.hpp"
#include "io/codecs/canvas.hpp"
#include "io/orientation.hpp"

namespace tilefeed::io {
namespace {

constexpr std::size_t kRiffBytes = 12;
constexpr std::size_t kChunkHeadBytes = 8;  // Type and length.
constexpr std::size_t kFeatureBytes = 30;

[[noreturn]] void fail_damaged() { throw DecodeError("the WebP is damaged"); }

WebPBitstreamFeatures features_of(std::string_view file) {
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(unsigned_data(file), file.size(), &features) != VP8_STATUS_OK) fail_damaged();
  return features;
}

/// EXIF and XMP follow the pixels, and count only if `flags` announces them.
int read_orientation(Source& source, std::uint64_t end, unsigned flags) {
  std::string exif;
  std::string xmp;
  for (std::uint64_t at = kRiffBytes; at + kChunkHeadBytes <= end;) {
    const std::string head(source.view(at, kChunkHeadBytes));
    if (head.size() < kChunkHeadBytes) break;
    const std::uint64_t length = little_endian(head.substr(4));
    at += kChunkHeadBytes;
    if (head.starts_with("EXIF") && (flags & EXIF_FLAG) != 0 && exif.empty()) exif = source.view(at, length);
    if (head.starts_with("XMP ") && (flags & XMP_FLAG) != 0 && xmp.empty()) xmp = source.view(at, length);
    at += length + length % 2;
  }
  return find_orientation(exif, xmp);
}

std::vector<Header> read_webp_headers(Source& source, const ReadOptions& /*options*/) {
  const std::string head(source.view(0, kFeatureBytes));
  const std::uint64_t end = head.size() < kRiffBytes ? kRiffBytes : kChunkHeadBytes + little_endian(head.substr(4, 4));
  if (end > source.size()) throw DecodeError("the WebP is truncated (it is shorter than its header says)");
  const WebPBitstreamFeatures features = features_of(head);
  const bool extended = head.size() == kFeatureBytes && head.substr(kRiffBytes, 4) == "VP8X";
  const unsigned flags = extended ? unsigned_data(head)[kRiffBytes + kChunkHeadBytes] : 0;
  return {{.size = {.width = features.width, .height = features.height},
           .orientation = (flags & (EXIF_FLAG | XMP_FLAG)) != 0 ? read_orientation(source, end, flags) : 1}};
}

using FrameDecoder = std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)>;

/// The animation decoder reads still images too, and is the one that Pillow uses.
FrameDecoder open_frames(std::string_view file) {
  const WebPData data{.bytes = unsigned_data(file), .size = file.size()};
  return {WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete};
}

void read_next_frame(const FrameDecoder& decoder, const WebPBitstreamFeatures& features, Canvas& canvas) {
  std::uint8_t* rgba = nullptr;
  int milliseconds = 0;
  if (!decoder || WebPAnimDecoderGetNext(decoder.get(), &rgba, &milliseconds) == 0) fail_damaged();
  const std::size_t row_bytes = std::size_t{4} * features.width;
  for (int y = 0; y < features.height; ++y, rgba += row_bytes) {
    if (features.has_alpha == 0) {
      for (std::size_t at = 3; at < row_bytes; at += 4) rgba[at] = 255;  // The canvas around a smaller frame.
    }
    canvas.put_with_alpha(y, rgba);
  }
}

DecodedImage read_webp_pixels(Source& source, const Header& header, const ReadOptions& options) {
  const std::string_view file = source.whole();
  const WebPBitstreamFeatures features = features_of(file);
  expect_size(header, {.width = features.width, .height = features.height});
  Canvas canvas(header.size, 3, options);
  if (features.has_animation != 0 || features.has_alpha != 0) {
    read_next_frame(open_frames(file), features, canvas);
  } else if (WebPDecodeRGBInto(unsigned_data(file), file.size(), canvas.row(0), canvas.row_bytes() * features.height,
                               static_cast<int>(canvas.row_bytes())) == nullptr) {
    fail_damaged();
  }
  return canvas.finish();
}

Timing time_webp(Source& source) {
  const std::string_view file = source.whole();
  const WebPData data{.bytes = unsigned_data(file), .size = file.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> parts(WebPDemux(&data), WebPDemuxDelete);
  WebPIterator frame;
  if (!parts || WebPDemuxGetFrame(parts.get(), 1, &frame) == 0) fail_damaged();
  Timing timing{.frames = frame.num_frames};
  do {
    timing.seconds += frame.duration;
  } while (WebPDemuxNextFrame(&frame) != 0);
  WebPDemuxReleaseIterator(&frame);
  timing.seconds /= 1000;
  return timing;
}

void play_webp(Source& source, Size size, const TakeFrame& take) {
  const std::string_view file = source.whole();
  const WebPBitstreamFeatures features = features_of(file);
  expect_size({.size = size}, {features.width, features.height});
  const FrameDecoder decoder = open_frames(file);
  Canvas canvas(size, 3, {});
  do {
    read_next_frame(decoder, features, canvas);
  } while (take(canvas.row(0)) && WebPAnimDecoderHasMoreFrames(decoder.get()) != 0);
}

}  // namespace

const Codec kWebp{.read_headers = read_webp_headers, .read_pixels = read_webp_pixels};
const Animator kWebpAnimator{.time = time_webp, .play = play_webp};

}  // namespace tilefeed::io
