#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <array>
#include <memory>

#include "bindings.hpp"
#include "tilefeed/decode.hpp"

namespace tilefeed::python {
namespace {

using PageArray = nb::ndarray<nb::numpy, std::uint8_t>;

nb::tuple decode_page(const Document& document, int page) {
  auto image = std::make_unique<DecodedImage>();
  {
    const nb::gil_scoped_release release;
    *image = document.decode(page);
  }
  nb::list warnings;
  for (const DecodeWarning& warning : image->warnings) warnings.append(nb::make_tuple(warning.kind, warning.message));
  DecodedImage& decoded = *image;
  const nb::capsule owner(image.release(), [](void* held) noexcept { delete static_cast<DecodedImage*>(held); });
  const auto height = static_cast<std::size_t>(decoded.size.height);
  const auto width = static_cast<std::size_t>(decoded.size.width);
  const std::array<std::size_t, 3> shape{height, width, 3};
  const std::size_t dimensions = decoded.format == PixelFormat::gray ? 2 : 3;
  return nb::make_tuple(PageArray(decoded.pixels.data(), dimensions, shape.data(), owner), warnings);
}

}  // namespace

void bind_files(nb::module_& module) {
  nb::enum_<DecodeWarning::Kind>(module, "WarningKind")
      .value("alpha_dropped", DecodeWarning::Kind::alpha_dropped)
      .value("gray16_clipped", DecodeWarning::Kind::gray16_clipped)
      .value("more_pages", DecodeWarning::Kind::more_pages)
      .value("damaged", DecodeWarning::Kind::damaged);
  nb::class_<DecodeOptions>(module, "DecodeOptions")
      .def(nb::init<std::int64_t, bool, bool, bool, double>(), nb::arg("max_pixels"), nb::arg("white_background"),
           nb::arg("scale_gray16"), nb::arg("turn_upright"), nb::arg("dpi"));
  module.attr("MAX_PIXELS") = DecodeOptions().max_pixels;

  nb::class_<Document>(module, "Document")
      .def("page_count", &Document::page_count)
      .def("page_size",
           [](const Document& document, int page) {
             const Size size = document.page_size(page);
             return std::pair(size.width, size.height);
           })
      .def("decode", decode_page);
  module.def(
      "open_path",
      [](const std::filesystem::path& path, const DecodeOptions& options) { return Document(path, options); },
      ReleaseGil());
  module.def(
      "open_bytes",
      [](const nb::bytes& file, const DecodeOptions& options) {
        const std::span content(static_cast<const std::byte*>(file.data()), file.size());
        const nb::gil_scoped_release release;
        return Document(content, options);
      },
      nb::keep_alive<0, 1>());
}

}  // namespace tilefeed::python
