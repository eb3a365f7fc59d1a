// What renderers say, as data. A renderer has read a stranger's file, so nothing in a reply is trusted.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "io/codec.hpp"

namespace tilefeed::io {

/// A page's turned crop box, in the file's units. A side is 0 if the page is missing or has no area.
struct PagePoints {
  double width = 0;
  double height = 0;
};

/// From the output of `pdfinfo -f 1 -l LAST`.
std::vector<PagePoints> parse_pdfinfo(std::string_view text);

/// From `tilefeed-pdfium`'s two floats for each page.
std::vector<PagePoints> parse_pdfium_sizes(std::string_view floats);

/// The first error among Poppler's messages, or empty.
std::string first_poppler_error(std::string_view messages);

/// The size in the three lines that start each of pdftoppm's pages, or nothing if they are not those of an 8-bit
/// pixmap.
std::optional<Size> parse_pixmap_head(std::string_view head);

/// Packed rows of three bytes a pixel.
struct Pixmap {
  const std::uint8_t* bytes = nullptr;
  Size size;
  bool blue_first = false;
};

/// A page of the header's size, which is no smaller than the pixmap. The rest of it is white. It is gray if it has no
/// colour. `damage` is what the renderer read past, if anything.
DecodedImage page_from(const Pixmap& pixmap, const Header& header, const ReadOptions& options, std::string damage = {});

}  // namespace tilefeed::io
