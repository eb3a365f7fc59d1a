// Image files and documents to pixels. Link `tilefeed::io` for these; all are safe to call from several threads at
// once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "tilefeed/image.hpp"
#include "tilefeed/recipe.hpp"

namespace tilefeed {

namespace io {
class PageFile;
}

/// A file is missing, unreadable, empty, not a supported image, truncated, damaged, locked or too large.
class DecodeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The defaults give the pixels of transformers' `load_image`.
struct DecodeOptions {
  /// A larger page is refused from its header, before any pixel is allocated. The default is Pillow's limit.
  std::int64_t max_pixels = 178'956'970;
  bool white_background = false;  ///< Blend transparent pixels onto white, instead of dropping alpha.
  bool scale_gray16 = false;      ///< Keep the high byte of 16-bit gray, instead of clipping it at 255.
  bool turn_upright = true;       ///< Apply the EXIF, XMP or TIFF orientation tag.
  double dpi = 144;               ///< The resolution at which a PDF is rendered.
};

/// The two give different pixels. PDFium is several times as fast.
enum class PdfRenderer { poppler, pdfium };

struct PdfOptions {
  PdfRenderer renderer = PdfRenderer::poppler;
  std::string password{};  ///< The user's or the owner's. A file that is not locked ignores it.
  /// A page that takes longer to render fails, and so does a file that takes longer to open. It may be infinite.
  double timeout_seconds = 60;
};

/// The pixels are those of the reference, but probably not the picture that was meant.
struct DecodeWarning {
  enum class Kind {
    alpha_dropped,   ///< Some pixels are not opaque. The remedy is `white_background`.
    gray16_clipped,  ///< Some gray values exceed 255. The remedy is `scale_gray16`.
    more_pages,      ///< Only from `decode_image`. The remedy is `Document`.
    damaged,         ///< The decoder read past an error, so part of the picture may be wrong.
    inexact,         ///< An old libheif read the file, so the pixels may differ a little from the reference's.
  };
  Kind kind;
  std::string message;  ///< What happened. It names neither the file nor the remedy.
};

/// Pixels in packed rows.
struct DecodedImage {
  Size size;
  PixelFormat format = PixelFormat::rgb;  ///< `gray` or `rgb`. A gray file stays gray.
  std::vector<std::uint8_t> pixels;
  std::vector<DecodeWarning> warnings;  ///< At most one of each kind.

  /// Valid as long as `pixels` is.
  [[nodiscard]] ImageView view() const { return {.data = pixels.data(), .size = size, .format = format}; }
};

/// An image or a PDF, recognised by its content. Only TIFF and PDF have more than one
/// page. Pages count from 0 here, and from 1 in messages. Copies are cheap and share their state.
/// Every DecodeError names the cause, the path and, if there are several, the page.
class Document {
 public:
  /// Reads only the headers, and keeps neither the content nor a descriptor, so thousands may be open at once.
  /// A pipe is read to its end and kept.
  /// @throws DecodeError; std::invalid_argument if `dpi` is not positive and finite.
  explicit Document(const std::filesystem::path& path, const DecodeOptions& options = {});
  /// `file` must outlive the document and its copies.
  explicit Document(std::span<const std::byte> file, const DecodeOptions& options = {});
  /// @throws std::invalid_argument also if `timeout_seconds` is not positive.
  Document(const std::filesystem::path& path, const DecodeOptions& options, const PdfOptions& pdf);
  Document(std::span<const std::byte> file, const DecodeOptions& options, const PdfOptions& pdf);

  /// At least 1.
  [[nodiscard]] int page_count() const;

  /// The size that `decode` gives. Reads nothing.
  /// @throws DecodeError if this page is too large or its header is bad; std::out_of_range.
  [[nodiscard]] Size page_size(int page) const;

  /// Pages may be decoded in any order, and at the same time.
  /// @throws DecodeError, which leaves the other pages readable; std::out_of_range.
  [[nodiscard]] DecodedImage decode(int page) const;
  /// The pixels that the recipe's stock processor resizes when it is given the file's path. They differ from `decode`'s
  /// only for a PNG or GIF with one transparent colour, which many processors turn white.
  [[nodiscard]] DecodedImage decode_for(const Recipe& recipe, int page) const;

 private:
  std::shared_ptr<const io::PageFile> file_;
};

/// The first page of a `Document`, with a warning if there are more.
/// @throws DecodeError, naming the cause and the path.
DecodedImage decode_image(const std::filesystem::path& path, const DecodeOptions& options = {});
DecodedImage decode_image(std::span<const std::byte> file, const DecodeOptions& options = {});

/// The size that `decode_image` gives. Decodes no pixel, so it does not notice damage among them.
/// @throws DecodeError, naming the cause and the path.
Size read_image_size(const std::filesystem::path& path, const DecodeOptions& options = {});
Size read_image_size(std::span<const std::byte> file, const DecodeOptions& options = {});

}  // namespace tilefeed
