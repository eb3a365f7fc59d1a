#include "tilefeed/decode.hpp"

#include <fmt/core.h>

#include "io/page_file.hpp"
#include "plan/recipe_data.hpp"

namespace tilefeed {
namespace {

DecodedImage first_page(const Document& document) {
  DecodedImage image = document.decode(0);
  if (document.page_count() > 1) {
    image.warnings.push_back({.kind = DecodeWarning::Kind::more_pages,
                              .message = fmt::format("only the first of {} pages is read", document.page_count())});
  }
  return image;
}

}  // namespace

Document::Document(const std::filesystem::path& path, const DecodeOptions& options) : Document(path, options, {}) {}

Document::Document(std::span<const std::byte> file, const DecodeOptions& options) : Document(file, options, {}) {}

Document::Document(const std::filesystem::path& path, const DecodeOptions& options, const PdfOptions& pdf)
    : file_(std::make_shared<io::PageFile>(path, io::FileOptions{options, pdf})) {}

Document::Document(std::span<const std::byte> file, const DecodeOptions& options, const PdfOptions& pdf)
    : file_(std::make_shared<io::PageFile>("",
                                           std::string_view(reinterpret_cast<const char*>(file.data()), file.size()),
                                           nullptr, io::FileOptions{options, pdf})) {}

int Document::page_count() const { return file_->page_count(); }

Size Document::page_size(int page) const { return file_->page_size(page); }

DecodedImage Document::decode(int page) const { return file_->decode(page); }

DecodedImage Document::decode_for(const Recipe& recipe, int page) const {
  return file_->decode(page, {.whiten_key = recipe.data().whitens_key});
}

DecodedImage decode_image(const std::filesystem::path& path, const DecodeOptions& options) {
  return first_page(Document(path, options));
}

DecodedImage decode_image(std::span<const std::byte> file, const DecodeOptions& options) {
  return first_page(Document(file, options));
}

Size read_image_size(const std::filesystem::path& path, const DecodeOptions& options) {
  return Document(path, options).page_size(0);
}

Size read_image_size(std::span<const std::byte> file, const DecodeOptions& options) {
  return Document(file, options).page_size(0);
}

}  // namespace tilefeed
