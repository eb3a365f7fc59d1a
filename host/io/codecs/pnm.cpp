// PBM, PGM and PPM, binary and plain. stb_image reads only binary PGM and PPM, and does not scale by their maximum.
#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "io/codec.hpp"
#include "io/codecs/bytes.hpp"
#include "io/codecs/canvas.hpp"

namespace tilefeed::io {
namespace {

[[noreturn]] void fail_truncated_pnm() { throw DecodeError("the PNM is truncated (it ends before its last pixel)"); }

[[noreturn]] void fail_damaged(std::string_view detail) {
  throw DecodeError(fmt::format("the PNM is damaged ({})", detail));
}

/// Reads the header and a plain file's components.
class Text {
 public:
  explicit Text(Source& source) : source_(source) {}

  [[nodiscard]] std::uint64_t position() const { return position_; }

  /// The next byte outside comments.
  int next() {
    int letter = next_byte();
    while (letter == '#') {
      while (letter != '\n' && letter != '\r' && letter != kEnd) letter = next_byte();
      letter = next_byte();
    }
    return letter;
  }

  int next_visible() {
    int letter = next();
    while (is_space(letter)) letter = next();
    if (letter == kEnd) fail_truncated_pnm();
    return letter;
  }

  /// Also takes the one space after it.
  int number() {
    std::int64_t value = 0;
    for (int letter = next_visible(); letter != kEnd && !is_space(letter); letter = next()) {
      if (letter < '0' || letter > '9') fail_damaged("a number is expected");
      value = std::min<std::int64_t>(value * 10 + (letter - '0'), INT_MAX);
    }
    return static_cast<int>(value);
  }

 private:
  static constexpr int kEnd = -1;

  static bool is_space(int letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

  int next_byte() {
    const std::string_view byte = source_.view(position_, 1);
    position_ += byte.size();
    return byte.empty() ? kEnd : *unsigned_data(byte);
  }

  Source& source_;
  std::uint64_t position_ = 0;
};

struct PnmLayout {
  Size size;
  bool plain = false;
  bool bilevel = false;
  int channels = 1;
  int maximum = 1;

  /// In a plain file, the least that a row can take.
  [[nodiscard]] std::uint64_t row_bytes() const {
    const std::uint64_t components = std::uint64_t{1} * size.width * channels;
    return plain ? components : bilevel ? (components + 7) / 8 : maximum > 255 ? 2 * components : components;
  }
};

PnmLayout read_pixmap(Text& text) {
  if (text.next() != 'P') fail_damaged("it has no signature");
  const int kind = text.next() - '0';
  PnmLayout pixmap{.size = {.width = text.number(), .height = text.number()},
                   .plain = kind <= 3,
                   .bilevel = kind % 3 == 1,
                   .channels = kind % 3 == 0 ? 3 : 1};
  if (!pixmap.bilevel) pixmap.maximum = text.number();
  if (pixmap.maximum < 1 || pixmap.maximum > 65535) fail_damaged("its maximum is not in 1 to 65535");
  return pixmap;
}

const std::uint8_t* binary_row(Source& source, std::uint64_t start, const PnmLayout& pixmap, int y) {
  const std::string_view row = source.view(start + y * pixmap.row_bytes(), pixmap.row_bytes());
  if (row.size() < pixmap.row_bytes()) fail_truncated_pnm();
  return unsigned_data(row);
}

int plain_component(Text& text, const PnmLayout& pixmap) {
  const int component = pixmap.bilevel ? '1' - text.next_visible() : text.number();
  if (component < 0 || component > pixmap.maximum) fail_damaged("a sample exceeds the maximum");
  return component;
}

/// Pillow rounds to even, and stretches gray of more than 8 bits to 16.
void read_scaled(Source& source, Text& text, const PnmLayout& pixmap, Canvas& canvas) {
  const bool wide = pixmap.maximum > 255;
  const bool gray16 = wide && pixmap.channels == 1;
  std::vector<std::uint16_t> scaled(pixmap.maximum + 1);
  for (int component = 0; component <= pixmap.maximum; ++component) {
    scaled[component] = std::lrint(static_cast<double>(component) / pixmap.maximum * (gray16 ? 65535 : 255));
  }
  for (int y = 0; y < pixmap.size.height; ++y) {
    const std::uint8_t* stored = pixmap.plain ? nullptr : binary_row(source, text.position(), pixmap, y);
    std::uint8_t* row = canvas.row(y);
    for (std::size_t at = 0; at < canvas.row_bytes(); ++at) {
      const int component = pixmap.plain ? plain_component(text, pixmap)
                            : wide       ? stored[2 * at] << 8 | stored[2 * at + 1]
                                         : stored[at];
      const unsigned value = scaled[std::min(component, pixmap.maximum)];
      row[at] = gray16 ? canvas.narrow_gray16(value) : value;
    }
  }
}

std::vector<Header> read_pnm_headers(Source& source, const ReadOptions& /*options*/) {
  Text text(source);
  return {{.size = read_pixmap(text).size}};
}

DecodedImage read_pnm_pixels(Source& source, const Header& header, const ReadOptions& options) {
  Text text(source);
  const PnmLayout pixmap = read_pixmap(text);
  expect_size(header, pixmap.size);
  const std::uint64_t bytes = pixmap.row_bytes() * pixmap.size.height;
  if (text.position() + bytes > source.size()) fail_truncated_pnm();

  if (pixmap.bilevel && !pixmap.plain) {
    Canvas canvas(pixmap.size, gray_ramp(1, true), options);
    for (int y = 0; y < pixmap.size.height; ++y) canvas.put_indices(y, binary_row(source, text.position(), pixmap, y));
    return canvas.finish();
  }
  Canvas canvas(pixmap.size, pixmap.channels, options);
  if (pixmap.plain || pixmap.maximum != 255) {
    read_scaled(source, text, pixmap, canvas);
  } else if (source.copy(text.position(), {reinterpret_cast<char*>(canvas.row(0)), bytes}) < bytes) {
    fail_truncated_pnm();
  }
  return canvas.finish();
}

}  // namespace

const Codec kPnm{.read_headers = read_pnm_headers, .read_pixels = read_pnm_pixels};

}  // namespace tilefeed::io
