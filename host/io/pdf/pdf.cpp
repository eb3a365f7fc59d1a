// The codec for PDF: the pages and their sizes, whichever renderer draws them.
#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "io/pdf/page_tree.hpp"
#include "io/pdf/renderers.hpp"

namespace tilefeed::io {
namespace {

/// Each rounds up as its renderer's users know it: pypdfium2's `render`, or pdftoppm.
int pixels_in(double points, double dpi, PdfRenderer renderer) {
  constexpr double kRoundingError = 1e-6;  // 595.2 points at 150 dpi are 1240 pixels, not 1241.
  const double exact = renderer == PdfRenderer::pdfium ? points * (dpi / 72) : points * dpi / 72 - kRoundingError;
  return static_cast<int>(std::clamp<double>(std::ceil(exact), 1, INT_MAX));
}

std::vector<Header> read_pdf_headers(Source& source, const ReadOptions& options) {
  const PdfRenderer renderer = options.pdf->renderer;
  const std::vector<PagePoints> sizes =
      (renderer == PdfRenderer::pdfium ? pdfium_page_sizes : poppler_page_sizes)(source, options);
  if (sizes.empty()) throw DecodeError("the PDF is damaged (it has no pages)");
  const std::vector<PageAttributes> tree = read_page_tree(source, options.pdf->password);
#ifdef __GLIBC__
  if (tree.size() > 1000) malloc_trim(0);  // qpdf has freed 2 KB for each page, in pieces too small for pixels.
#endif

  std::vector<Header> headers(std::max(sizes.size(), tree.size()));
  for (std::size_t page = 0; page < headers.size(); ++page) {
    Header& header = headers[page];
    if (page >= sizes.size() || std::min(sizes[page].width, sizes[page].height) <= 0) {
      header.error =
          page < sizes.size() && (page < tree.size() || tree.empty())
              ? "the PDF is damaged (the page is missing, or its crop box has no area)"
              : fmt::format("the PDF is damaged (its /Count is {}, but it holds {})", sizes.size(), tree.size());
      continue;
    }
    const PageAttributes attributes = page < tree.size() ? tree[page] : PageAttributes();
    header.position = page + 1;
    header.dpi = options.dpi * attributes.user_unit;
    header.size = {pixels_in(sizes[page].width, header.dpi, renderer),
                   pixels_in(sizes[page].height, header.dpi, renderer)};
    if (attributes.fault != nullptr) header.damage = attributes.fault;
  }
  return headers;
}

DecodedImage read_pdf_pixels(Source& source, const Header& header, const ReadOptions& options) {
  return (options.pdf->renderer == PdfRenderer::pdfium ? render_with_pdfium : render_with_poppler)(source, header,
                                                                                                   options);
}

}  // namespace

void fail_locked(const PdfOptions& options) {
  throw DecodeError(options.password.empty() ? "the PDF is locked with a password, and none is given"
                                             : "the PDF is locked with a password, and not with the one that is given");
}

const Codec kPdf{.read_headers = read_pdf_headers, .read_pixels = read_pdf_pixels};

}  // namespace tilefeed::io
