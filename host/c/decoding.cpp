#include "c/boundary.hpp"
#include "c/handles.hpp"
#include "tilefeed/decode.hpp"

using namespace tilefeed;
using namespace tilefeed::c;

struct tilefeed_document {
  Document document;
};

struct tilefeed_page {
  DecodedImage image;
};

namespace {

template <class File>
tilefeed_document open_document(const File& file, const tilefeed_decode_options* given) {
  const auto options = read_struct<tilefeed_decode_options>(given, "options");
  DecodeOptions decode{.white_background = options.white_background != 0,
                       .scale_gray16 = options.scale_gray16 != 0,
                       .turn_upright = options.ignore_orientation == 0};
  if (options.max_pixels != 0) decode.max_pixels = options.max_pixels;
  if (options.pdf_dpi != 0) decode.dpi = options.pdf_dpi;
  PdfOptions pdf{chosen(std::array{PdfRenderer::poppler, PdfRenderer::pdfium}, options.pdf_renderer, "pdf_renderer")};
  if (options.pdf_password != nullptr) pdf.password = options.pdf_password;
  if (options.pdf_timeout_seconds != 0) pdf.timeout_seconds = options.pdf_timeout_seconds;
  return {Document(file, decode, pdf)};
}

int checked_page(const tilefeed_document* document, std::size_t index) {
  const std::size_t count = tilefeed_document_page_count(required(document, "document"));
  if (index >= count) refuse("there is no page {}; there are {}", index, count);
  return static_cast<int>(index);
}

}  // namespace

tilefeed_status tilefeed_document_open(const char* path, const tilefeed_decode_options* options,
                                       tilefeed_document** document, tilefeed_error* error) {
  return make_handle(document, error,
                     [&] { return open_document(std::filesystem::path(required(path, "path")), options); });
}

tilefeed_status tilefeed_document_open_memory(const void* data, size_t bytes, const tilefeed_decode_options* options,
                                              tilefeed_document** document, tilefeed_error* error) {
  return make_handle(document, error, [&] {
    return open_document(span_of(static_cast<const std::byte*>(data), bytes, "data"), options);
  });
}

size_t tilefeed_document_page_count(const tilefeed_document* document) {
  return document != nullptr ? document->document.page_count() : 0;
}

tilefeed_status tilefeed_document_page_size(const tilefeed_document* document, size_t index, tilefeed_size* size,
                                            tilefeed_error* error) {
  return guarded(error, [&] {
    const int page = checked_page(document, index);
    const auto [width, height] = document->document.page_size(page);
    *required(size, "size") = {width, height};
  });
}

tilefeed_status tilefeed_document_decode(const tilefeed_document* document, size_t index, const tilefeed_recipe* recipe,
                                         tilefeed_page** page, tilefeed_error* error) {
  return make_handle(page, error, [&] {
    const int number = checked_page(document, index);
    const Document& file = document->document;
    return tilefeed_page{recipe != nullptr ? file.decode_for(recipe->recipe, number) : file.decode(number)};
  });
}

void tilefeed_document_free(tilefeed_document* document) { delete document; }

tilefeed_status tilefeed_page_image(const tilefeed_page* page, tilefeed_image* image, tilefeed_error* error) {
  return guarded(error, [&] {
    const DecodedImage& decoded = required(page, "page")->image;
    write_struct(image,
                 {.data = decoded.pixels.data(),
                  .size = {decoded.size.width, decoded.size.height},
                  .format = decoded.format == PixelFormat::gray ? TILEFEED_GRAY : TILEFEED_RGB},
                 "image");
  });
}

const char* tilefeed_page_warning(const tilefeed_page* page, size_t index) {
  return page != nullptr && index < page->image.warnings.size() ? page->image.warnings[index].message.c_str() : nullptr;
}

void tilefeed_page_free(tilefeed_page* page) { delete page; }
