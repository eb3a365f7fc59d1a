#include "io/pdf/replies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "io/codecs/canvas.hpp"

namespace tilefeed::io {
namespace {

constexpr auto kNowhere = std::string_view::npos;

/// The number after the next `label`. Moves `text` past it.
double number_after(std::string_view& text, std::string_view label) {
  const std::size_t at = text.find(label);
  const std::size_t start = at == kNowhere ? at : text.find_first_not_of(' ', at + label.size());
  double number = 0;
  if (start != kNowhere) {
    const auto [end, error] = std::from_chars(&text[start], text.data() + text.size(), number);
    text.remove_prefix(end - text.data());
    if (error == std::errc() && std::isfinite(number)) return number;
  }
  throw DecodeError("the PDF is damaged (pdfinfo does not give the size of every page)");
}

/// Most of a page is paper, so pixels are looked at in spans, of which the white ones are passed over.
constexpr std::size_t kSpanPixels = 16;

bool is_white_span(const std::uint8_t* bytes) {
  std::array<std::uint64_t, 3 * kSpanPixels / 8> words{};
  std::memcpy(words.data(), bytes, sizeof words);
  return ~(words[0] & words[1] & words[2] & words[3] & words[4] & words[5]) == 0;
}

bool has_colour(const std::uint8_t* bytes, std::size_t pixels) {
  // In a gray pixel the first two bytes each equal the next. With a mask for those, the loop is vectorised.
  static constexpr auto kCompared = [] {
    std::array<std::uint8_t, 3 * kSpanPixels> mask{};
    for (std::size_t at = 0; at < mask.size(); ++at) mask[at] = at % 3 == 2 ? 0 : 255;
    return mask;
  }();
  for (; pixels > kSpanPixels; pixels -= kSpanPixels, bytes += kCompared.size()) {
    if (is_white_span(bytes)) continue;
    std::uint8_t differences = 0;
    for (std::size_t at = 0; at < kCompared.size(); ++at) differences |= (bytes[at] ^ bytes[at + 1]) & kCompared[at];
    if (differences != 0) return true;
  }
  for (; pixels > 0; --pixels, bytes += 3) {
    if (bytes[0] != bytes[1] || bytes[0] != bytes[2]) return true;
  }
  return false;
}

/// Writes gray if `kChannels` is 1, and otherwise each pixel's bytes in reverse.
template <int kChannels>
void convert_row(const std::uint8_t* __restrict from, std::size_t pixels, std::uint8_t* __restrict to) {
  const auto convert = [&](std::size_t count) {
    for (std::size_t x = 0; x < count; ++x) {
      for (int channel = 0; channel < kChannels; ++channel) to[kChannels * x + channel] = from[3 * x + 2 - channel];
    }
  };
  for (; pixels >= kSpanPixels; pixels -= kSpanPixels, from += 3 * kSpanPixels, to += kChannels * kSpanPixels) {
    if (is_white_span(from)) {
      std::memset(to, 255, kChannels * kSpanPixels);
    } else {
      convert(kSpanPixels);
    }
  }
  convert(pixels);
}

}  // namespace

std::vector<PagePoints> parse_pdfinfo(std::string_view text) {
  // The title and the like come first, and may hold any text, so this takes the last count.
  constexpr std::string_view kCount = "\nPages:";
  text.remove_prefix(std::min(text.rfind(kCount, text.rfind("\nEncrypted:")), text.size()));
  const double count = number_after(text, kCount);
  std::vector<PagePoints> pages;
  while (static_cast<double>(pages.size()) < count) {
    PagePoints& page = pages.emplace_back(PagePoints{number_after(text, " size:"), number_after(text, " x")});
    // Poppler does not turn a page by any other angle.
    if (const double angle = number_after(text, " rot:"); angle == 90 || angle == 270)
      std::swap(page.width, page.height);
  }
  return pages;
}

std::vector<PagePoints> parse_pdfium_sizes(std::string_view floats) {
  std::vector<PagePoints> pages;
  for (std::array<float, 2> size{}; floats.size() >= sizeof size; floats.remove_prefix(sizeof size)) {
    std::memcpy(size.data(), floats.data(), sizeof size);
    pages.push_back(std::isfinite(size[0]) && std::isfinite(size[1]) ? PagePoints{size[0], size[1]} : PagePoints{});
  }
  return pages;
}

std::string first_poppler_error(std::string_view messages) {
  const std::size_t word = messages.find("Error");
  if (word == kNowhere) return {};
  messages.remove_prefix(messages.rfind('\n', word) + 1);
  return std::string(messages.substr(0, std::min<std::size_t>(messages.find('\n'), 200)));
}

std::optional<Size> parse_pixmap_head(std::string_view head) {
  Size size;
  const std::size_t space = head.find(' ');
  if (space == kNowhere || space < 3) return std::nullopt;
  std::from_chars(head.data() + 3, head.data() + space, size.width);
  std::from_chars(head.data() + space + 1, head.data() + head.size(), size.height);
  const bool is_valid =
      std::min(size.width, size.height) > 0 && head == fmt::format("P6\n{} {}\n255\n", size.width, size.height);
  return is_valid ? std::optional(size) : std::nullopt;
}

DecodedImage page_from(const Pixmap& pixmap, const Header& header, const ReadOptions& options, std::string damage) {
  const std::size_t width = pixmap.size.width;
  const bool is_gray = !has_colour(pixmap.bytes, width * pixmap.size.height);
  Canvas canvas(header.size, is_gray ? 1 : 3, options);
  if (pixmap.size != header.size) std::memset(canvas.row(0), 255, canvas.row_bytes() * header.size.height);
  for (int y = 0; y < pixmap.size.height; ++y) {
    const std::uint8_t* row = pixmap.bytes + 3 * width * y;
    if (is_gray) {
      convert_row<1>(row, width, canvas.row(y));
    } else if (pixmap.blue_first) {
      convert_row<3>(row, width, canvas.row(y));
    } else {
      std::memcpy(canvas.row(y), row, 3 * width);
    }
  }
  canvas.note_damage(header.damage);
  canvas.note_damage(std::move(damage));
  return canvas.finish();
}

}  // namespace tilefeed::io
