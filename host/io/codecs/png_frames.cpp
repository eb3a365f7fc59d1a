// Animated PNG. Each frame is decoded as a file of its own, and then drawn as Pillow draws it.
#include <libdeflate.h>
#include <png.h>

#include "io/animation.hpp"
#include "io/codecs/bytes.hpp"
#include "io/codecs/png_rows.hpp"
#include "io/codecs/screen.hpp"

namespace tilefeed::io {
namespace {

constexpr std::size_t kControlBytes = 26;
enum Disposal : std::uint8_t { kKeep, kClear, kRestore };

struct Frame {
  std::optional<Rect> area{};  ///< Nothing for a picture that no fcTL describes, which fills the screen.
  double seconds = 0;
  std::uint8_t disposal = kKeep;
  bool blends = false;
  std::vector<std::string_view> data{};
};

/// It points into the file.
struct Animation {
  std::string_view header;
  std::string colors;  ///< The chunks PLTE and tRNS.
  Color zero;          ///< The colour of a pixel whose bits are all 0.
  std::vector<Frame> frames;
};

Frame frame_of(std::string_view control) {
  if (control.size() < kControlBytes) throw DecodeError("the PNG is damaged (a frame's description is too short)");
  const std::uint8_t* bytes = unsigned_data(control);
  const auto number = [bytes](int at) { return static_cast<int>(png_get_uint_32(bytes + at)); };
  const double denominator = png_get_uint_16(bytes + 22);
  return {Rect{number(12), number(16), number(4), number(8)},
          png_get_uint_16(bytes + 20) / (denominator == 0 ? 100 : denominator), bytes[24], bytes[25] == 1};
}

Animation split(std::string_view file) {
  Animation animation;
  for (file.remove_prefix(std::min<std::size_t>(8, file.size())); file.size() >= kPngHeadBytes;) {
    const std::string_view type = file.substr(4, 4);
    const std::string_view content = file.substr(kPngHeadBytes, png_get_uint_32(unsigned_data(file)));
    const std::string_view chunk = file.substr(0, kPngHeadBytes + content.size() + kPngCrcBytes);
    file.remove_prefix(chunk.size());
    if (type == "IEND") break;
    if (type == "IHDR") animation.header = content;
    if (type == "PLTE" || type == "tRNS") animation.colors += chunk;
    if (type == "PLTE" && content.size() >= 3 &&
        animation.header.substr(std::min<std::size_t>(9, animation.header.size()), 1) == "\3") {
      animation.zero = {unsigned_data(content)[0], unsigned_data(content)[1], unsigned_data(content)[2]};
    }
    if (type == "fcTL") animation.frames.push_back(frame_of(content));
    if (type != "IDAT" && type != "fdAT") continue;
    if (animation.frames.empty()) animation.frames.emplace_back();
    animation.frames.back().data.push_back(
        content.substr(type == "fdAT" ? std::min<std::size_t>(4, content.size()) : 0));
  }
  if (animation.header.size() < 8 || animation.frames.empty())
    throw DecodeError("the PNG is damaged (it has no frame)");
  return animation;
}

std::string word(std::uint32_t value) {
  std::string bytes(4, '\0');
  png_save_uint_32(reinterpret_cast<png_bytep>(bytes.data()), value);
  return bytes;
}

std::string chunk_of(const std::string& type_and_content) {
  return word(type_and_content.size() - 4) + type_and_content +
         word(libdeflate_crc32(0, type_and_content.data(), type_and_content.size()));
}

DecodedImage decode(const Animation& animation, const Frame& frame, Size size, std::vector<std::uint8_t>& alphas) {
  std::string pixels = "IDAT";
  for (const std::string_view part : frame.data) pixels += part;
  const std::string file =
      "\x89PNG\r\n\x1a\n" +
      chunk_of(("IHDR" + word(size.width) + word(size.height)).append(animation.header.substr(8))) + animation.colors +
      chunk_of(pixels) + chunk_of("IEND");
  Source source(file);
  ReadOptions options;
  options.alphas = &alphas;
  return kPng.read_pixels(source, {.size = size}, options);
}

Timing time_png(Source& source) {
  Timing timing;
  for (const Frame& frame : split(source.whole()).frames) timing = {timing.frames + 1, timing.seconds + frame.seconds};
  return timing;
}

void play_png(Source& source, Size size, const TakeFrame& take) {
  const Animation animation = split(source.whole());
  Screen screen(size, animation.zero);
  for (const Frame& frame : animation.frames) {
    const Rect area = frame.area.value_or(Rect{0, 0, size.width, size.height});
    screen.check(area);
    if (frame.disposal == kRestore) screen.save(area);
    std::vector<std::uint8_t> alphas;
    const DecodedImage image = decode(animation, frame, {area.width, area.height}, alphas);
    const bool blends = frame.blends && &frame != animation.frames.data();
    const std::size_t step = image.format == PixelFormat::gray ? 0 : 1;
    screen.for_each(area, [&](std::uint8_t* pixel, int x, int y) {
      const std::size_t at = std::size_t{1} * y * area.width + x;
      const int alpha = blends ? alphas[at] : 255;
      for (std::size_t channel = 0; channel < 3; ++channel) {
        pixel[channel] =
            (pixel[channel] * (255 - alpha) + image.pixels[at * (1 + 2 * step) + channel * step] * alpha + 127) / 255;
      }
    });
    if (!take(screen.rgb())) return;
    if (frame.disposal == kRestore) screen.restore(area);
    if (frame.disposal == kClear) screen.fill(area, animation.zero);
  }
}

}  // namespace

const Animator kPngAnimator{.time = time_png, .play = play_png};

}  // namespace tilefeed::io
