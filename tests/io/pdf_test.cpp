#include <sys/wait.h>

#include "io/decoding.hpp"
#include "io/made_pdf.hpp"

namespace tilefeed::test {
namespace {

TEST(Pdf, RendersTheTurnedCropBoxAtTheChosenDpi) {
  const std::string file =
      make_pdf({{},
                {.attributes = "/MediaBox [0 0 72 36] /Rotate 90"},
                {.attributes = "/MediaBox [0 0 72 36] /CropBox [9 9 27 18]", .content = "1 0 0 rg 0 0 36 36 re f"}});
  const Document document(bytes_of(file), {.dpi = 40});
  ASSERT_EQ(document.page_count(), 3);
  const DecodedImage first = document.decode(0);
  ASSERT_EQ(first.size, (Size{40, 20}));
  ASSERT_EQ(first.format, PixelFormat::gray);
  EXPECT_EQ(first.pixels[10 * 40 + 5], 0);
  EXPECT_EQ(first.pixels[10 * 40 + 35], 255);
  EXPECT_TRUE(first.warnings.empty());

  const DecodedImage turned = document.decode(1);
  ASSERT_EQ(turned.size, (Size{20, 40}));
  EXPECT_EQ(turned.pixels[5 * 20 + 15], 0);
  EXPECT_EQ(turned.pixels[35 * 20 + 5], 255);

  const DecodedImage red = document.decode(2);
  ASSERT_EQ(red.size, (Size{10, 5}));
  EXPECT_THAT(std::vector(red.pixels.end() - 3, red.pixels.end()), testing::ElementsAre(255, 0, 0));
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child is left";
}

TEST(Pdf, APageHasThePromisedSizeThoughPdfinfoRounds) {
  // It prints these widths as 72 and 102.857: at the two resolutions, one pixel too few and one too many.
  const std::string file =
      make_pdf({{.attributes = "/MediaBox [0 0 72.00001 36]"}, {.attributes = "/MediaBox [0 0 102.85666 36]"}});
  for (const double dpi : {144.0, 720 / 102.8568}) {
    const Document document(bytes_of(file), {.dpi = dpi});
    for (int page = 0; page < 2; ++page) {
      const DecodedImage image = document.decode(page);
      EXPECT_EQ(image.size, document.page_size(page));
      EXPECT_EQ(image.pixels.back(), 255);
    }
  }
}

TEST(Pdf, NamesAndTitlesAreOnlyText) {
  const TemporaryFolder folder;
  const std::string name = "-v; $(touch made) `x` 'a'.pdf";
  write_file(folder / name, make_pdf({{}}, "x\\nPages: 2\\nEncrypted: no\\nPage    1 size: 9 x 9 pts"));
  const std::filesystem::path home = std::filesystem::current_path();
  std::filesystem::current_path(folder / "");
  EXPECT_NO_THROW({
    const Document document(name);
    EXPECT_EQ(document.page_count(), 1);
    EXPECT_EQ(document.decode(0).size, (Size{144, 72}));
  });
  std::filesystem::current_path(home);
  EXPECT_EQ(folder.names(), std::set{name});
}

TEST(Pdf, RefusesAHugePageFromItsSizeAndABadDpi) {
  const std::string file = make_pdf({{}, {.attributes = "/MediaBox [0 0 14400 14400]"}});
  const Document document(bytes_of(file));
  EXPECT_EQ(document.page_size(0), (Size{144, 72}));
  EXPECT_THAT([&] { static_cast<void>(document.decode(1)); }, fails_with("page 2: 28800x28800 is too large"));
  EXPECT_THAT([&] { decode_image(bytes_of(file), {.dpi = 1e300}); }, fails_with("too large"));
  EXPECT_THROW(decode_image(bytes_of(file), {.dpi = 0}), std::invalid_argument);
}

TEST(Pdf, WarnsOfAnErrorInThePage) {
  const std::string file = make_pdf({{.content = "/Missing Do"}});
  EXPECT_EQ(kinds_of(decode_image(bytes_of(file))), std::vector{Kind::damaged});
}

TEST(Pdf, ARunEndsWithItsDocument) {
  const std::string file = make_pdf(std::vector<PdfPage>(9, {.attributes = "/MediaBox [0 0 720 720]"}));
  {
    const Document document(bytes_of(file));
    for (int page = 0; page < 3; ++page) EXPECT_EQ(document.decode(page).size, (Size{1440, 1440}));
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), 0) << "no child renders ahead";
  }
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child is left";
}

TEST(Pdf, SaysHowToInstallTheRenderer) {
  const TemporaryFolder empty;
  const std::string path = std::getenv("PATH");
  setenv("PATH", (empty / "").c_str(), 1);
  EXPECT_THAT([] { decode_image(bytes_of(make_pdf({{}}))); }, fails_with("apt install poppler-utils"));
  setenv("PATH", path.c_str(), 1);
}

}  // namespace
}  // namespace tilefeed::test
