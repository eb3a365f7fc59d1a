// The checksums are those of Pillow's pixels, from tests/io/expected.tsv.
#include <zlib.h>

#include <fstream>
#include <iterator>

#include "owned.hpp"

namespace tilefeed::test {
namespace {

Owned<tilefeed_document> c_document(const std::string& name, tilefeed_decode_options options = {}) {
  options.struct_size = sizeof options;
  return made(tilefeed_document_free, tilefeed_document_open, (TILEFEED_IO_TESTS "/" + name).c_str(), &options);
}

Owned<tilefeed_page> c_page(const Owned<tilefeed_document>& document, std::size_t index = 0) {
  return made(tilefeed_page_free, tilefeed_document_decode, document.get(), index, nullptr);
}

std::uint32_t rgb_checksum(const Owned<tilefeed_page>& page) {
  const auto image = filled<tilefeed_image>(tilefeed_page_image, page.get());
  const auto* pixels = static_cast<const Bytef*>(image.data);
  std::uint32_t sum = 0;
  for (int at = 0; at < 3 * image.size.width * image.size.height; ++at)
    sum = crc32(sum, pixels + (image.format == TILEFEED_GRAY ? at / 3 : at), 1);
  return sum;
}

std::pair<int, int> first_size(const Owned<tilefeed_document>& document) {
  tilefeed_size size{};
  call(tilefeed_document_page_size, document.get(), 0, &size);
  return {size.width, size.height};
}

TEST(CApi, PagesInMemoryArePillows) {
  std::ifstream stream(TILEFEED_IO_TESTS "/files/pages.tif", std::ios::binary);
  const std::string file(std::istreambuf_iterator<char>(stream), {});
  const auto document = made(tilefeed_document_free, tilefeed_document_open_memory, file.data(), file.size(), nullptr);
  EXPECT_EQ(tilefeed_document_page_count(document.get()), 3);
  EXPECT_EQ(rgb_checksum(c_page(document, 1)), 874951723);
  EXPECT_THAT([&] { c_page(document, 3); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("no page 3")));
}

TEST(CApi, EveryOptionReachesTheDecoder) {
  const auto dropped = c_page(c_document("files/rgba.png"));
  EXPECT_EQ(rgb_checksum(dropped), 903249216);
  EXPECT_NE(tilefeed_page_warning(dropped.get(), 0), nullptr);
  EXPECT_EQ(tilefeed_page_warning(dropped.get(), 1), nullptr);
  EXPECT_EQ(rgb_checksum(c_page(c_document("files/rgba.png", {.white_background = 1}))), 932984844);
  EXPECT_EQ(rgb_checksum(c_page(c_document("files/gray-16-bit.png", {.scale_gray16 = 1}))), 3123660504);
  EXPECT_EQ(first_size(c_document("files/exif-6.png")), std::pair(5, 70));
  EXPECT_EQ(first_size(c_document("files/exif-6.png", {.ignore_orientation = 1})), std::pair(70, 5));
  EXPECT_THROW(c_page(c_document("files/rgb.png", {.max_pixels = 349})), std::runtime_error);

  EXPECT_THROW(c_document("locked.pdf"), std::runtime_error);
  EXPECT_THROW(c_document("locked.pdf", {.pdf_timeout_seconds = -1, .pdf_password = "user-word"}), std::runtime_error);
  const int points = first_size(c_document("locked.pdf", {.pdf_dpi = 72, .pdf_password = "user-word"})).first;
  EXPECT_EQ(first_size(c_document("locked.pdf", {.pdf_password = "user-word"})).first, 2 * points);
}

}  // namespace
}  // namespace tilefeed::test
