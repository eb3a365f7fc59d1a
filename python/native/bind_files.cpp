#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <array>
#include <memory>

#include "files.hpp"
#include "io/locations.hpp"

namespace tilefeed::python {
namespace {

nb::tuple decode_page(const Document& document, int page, bool whiten_key) {
  const auto image = std::make_shared<DecodedImage>(
      interruptibly([&] { return document.file->decode(page, {.whiten_key = whiten_key}); }));
  return page_tuple(
      {image->view(), {image, reinterpret_cast<std::byte*>(image->pixels.data())}, std::move(image->warnings)});
}

void init_options(io::FileOptions* options, std::int64_t max_pixels, bool white_background, bool scale_gray16,
                  bool turn_upright, double dpi, PdfRenderer renderer, const nb::bytes& password, double timeout) {
  const io::FileOptions given{{max_pixels, white_background, scale_gray16, turn_upright, dpi},
                              {renderer, {password.c_str(), password.size()}, timeout}};
  given.check();
  new (options) io::FileOptions(given);
}

Document open_bytes(const nb::bytes& name, const nb::bytes& file, const io::FileOptions& options) {
  // A copy, because threads that do not hold the GIL may be the last to use the document.
  const auto content = std::make_shared<const std::string>(file.c_str(), file.size());
  const std::string text(name.c_str(), name.size());
  return {interruptibly([&] { return std::make_shared<io::PageFile>(text, *content, content, options); })};
}

}  // namespace

nb::object text_of(const std::string& text) {
  return nb::steal(PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text)));
}

nb::tuple page_tuple(io::DecodedPage page) {
  nb::list warnings;
  for (const DecodeWarning& warning : page.warnings)
    warnings.append(nb::make_tuple(warning.kind, text_of(warning.message)));
  using Memory = std::shared_ptr<std::byte>;
  std::byte* pixels = page.memory.get();
  const nb::capsule owner(new Memory(std::move(page.memory)),
                          [](void* held) noexcept { delete static_cast<Memory*>(held); });
  const auto [width, height] = page.view.size;
  const std::array<std::size_t, 3> shape{static_cast<std::size_t>(height), static_cast<std::size_t>(width), 3};
  const std::size_t dimensions = page.view.format == PixelFormat::gray ? 2 : 3;
  return nb::make_tuple(nb::ndarray<nb::numpy, std::uint8_t>(pixels, dimensions, shape.data(), owner), warnings);
}

void bind_files(nb::module_& module) {
  nb::enum_<DecodeWarning::Kind>(module, "WarningKind")
      .value("alpha_dropped", DecodeWarning::Kind::alpha_dropped)
      .value("gray16_clipped", DecodeWarning::Kind::gray16_clipped)
      .value("more_pages", DecodeWarning::Kind::more_pages)
      .value("damaged", DecodeWarning::Kind::damaged)
      .value("inexact", DecodeWarning::Kind::inexact);
  nb::enum_<PdfRenderer>(module, "PdfRenderer")
      .value("poppler", PdfRenderer::poppler)
      .value("pdfium", PdfRenderer::pdfium);
  nb::class_<io::FileOptions>(module, "FileOptions")
      .def("__init__", init_options, nb::arg("max_pixels"), nb::arg("white_background"), nb::arg("scale_gray16"),
           nb::arg("turn_upright"), nb::arg("dpi"), nb::arg("renderer"), nb::arg("password"), nb::arg("timeout"));
  module.attr("MAX_PIXELS") = DecodeOptions().max_pixels;
  module.attr("TIMEOUT_SECONDS") = PdfOptions().timeout_seconds;
  module.def(
      "locate",
      [](const std::filesystem::path& program, const std::optional<std::filesystem::path>& pdfium,
         const std::optional<std::filesystem::path>& heif) {
        io::Locations& where = io::locations();
        where = {program, pdfium.value_or(where.pdfium_library), heif.value_or(where.heif_library)};
      },
      nb::arg(), nb::arg().none(), nb::arg().none());

  nb::class_<Document>(module, "Document")
      .def("page_count", [](const Document& document) { return document.file->page_count(); })
      .def("page_size",
           [](const Document& document, int page) {
             const Size size = document.file->page_size(page);
             return std::pair(size.width, size.height);
           })
      .def("content",
           [](const Document& document) {
             return nb::bytes(document.file->content().data(), document.file->content().size());
           })
      .def("decode", decode_page);
  module.def("open_path", [](const std::filesystem::path& path, const io::FileOptions& options) {
    return Document{interruptibly([&] { return std::make_shared<io::PageFile>(path, options); })};
  });
  module.def("open_bytes", open_bytes);
}

}  // namespace tilefeed::python
