#include <zlib.h>

#include "io/files.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

using testing::HasSubstr;

std::span<const std::byte> bytes_of(const std::string& file) { return std::as_bytes(std::span(file)); }

auto fails_with(const std::string& text) { return testing::ThrowsMessage<DecodeError>(HasSubstr(text)); }

std::uint32_t rgb_crc32(const DecodedImage& image) {
  std::vector<std::uint8_t> rgb;
  for (const std::uint8_t value : image.pixels) rgb.insert(rgb.end(), image.format == PixelFormat::gray ? 3 : 1, value);
  return crc32(0, rgb.data(), rgb.size());
}

TEST(Decode, EqualsLoadImageFromAPathAndFromMemory) {
  std::ifstream table(TILEFEED_IO_TESTS "/expected.tsv");
  std::string name;
  std::getline(table, name);
  Size size;
  std::uint32_t crc = 0;
  int files = 0;
  for (; table >> name >> size.width >> size.height >> crc; ++files) {
    SCOPED_TRACE(name);
    const DecodedImage image = decode_image(sample(name));
    EXPECT_EQ(image.size, size);
    EXPECT_EQ(image.format, name.starts_with("gray") ? PixelFormat::gray : PixelFormat::rgb);
    EXPECT_EQ(rgb_crc32(image), crc);
    EXPECT_EQ(read_image_size(sample(name)), size);

    const std::string file = read_file(sample(name));
    EXPECT_EQ(decode_image(bytes_of(file)).pixels, image.pixels);
    EXPECT_EQ(read_image_size(bytes_of(file)), size);
  }
  EXPECT_EQ(files, std::distance(std::filesystem::directory_iterator(sample("")), {}));
}

TEST(Decode, ACutAnywhereBeforeTheLastPixelIsTruncation) {
  constexpr std::size_t kPngTailBytes = 16;  // The last CRC and IEND.
  for (const auto& [name, tail] :
       {std::pair{"gray.png", kPngTailBytes}, {"exif-6.jpg", 0}, {"progressive-422.jpg", 0}}) {
    const std::string file = read_file(sample(name));
    for (std::size_t length = 8; length < file.size() - tail; ++length) {
      ASSERT_THAT([&] { decode_image(bytes_of(file).first(length)); }, fails_with("truncated")) << name << length;
    }
  }
}

TEST(Decode, APngNeedsNoEndChunk) {
  const std::string file = read_file(sample("rgb.png"));
  EXPECT_EQ(decode_image(bytes_of(file).first(file.size() - 12)).pixels, decode_image(bytes_of(file)).pixels);
}

TEST(Decode, NamesTheCause) {
  std::string damaged = read_file(sample("rgb.png"));
  damaged.replace(100, 50, 50, '\0');
  for (const auto& bad : std::vector<std::pair<std::string, std::string>>{{"", "empty"},
                                                                          {"<html>", "not an image"},
                                                                          {"....ftypheic", "HEIC"},
                                                                          {"%PDF-1.7", "PDF is damaged"},
                                                                          {damaged, "damaged"}}) {
    EXPECT_THAT([&] { decode_image(bytes_of(bad.first)); }, fails_with(bad.second));
  }
  EXPECT_THAT([] { decode_image("absent.png"); }, fails_with("absent.png: No such file"));
  EXPECT_THAT([] { read_image_size(sample("")); }, fails_with("Is a directory"));
}

TEST(Decode, RefusesTooManyPixelsFromTheHeader) {
  std::string huge = read_file(sample("gray.jpg"));
  huge.replace(huge.find("\xff\xc0") + 5, 4, "\xea\x60\xea\x60");
  EXPECT_THAT([&] { decode_image(bytes_of(huge)); }, fails_with("60000x60000 is too large"));
  EXPECT_THAT([] { decode_image(sample("rgb.png"), {.max_pixels = 349}); }, fails_with("70x5 is too large"));
  EXPECT_EQ(decode_image(sample("rgb.png"), {.max_pixels = 350}).size, (Size{70, 5}));
}

TEST(Decode, ADamagedFileIsRefusedOrHasTheSizeThatWasRead) {
  Random random(1);
  int decoded = 0;
  for (const char* name : {"exif-6.jpg", "progressive-422.jpg", "cmyk.jpg", "exif-6.png", "gray-exif-as-text.png"}) {
    const std::string intact = read_file(sample(name));
    for (int trial = 0; trial < 200; ++trial) {
      std::string file = intact;
      file[between(random, 0, static_cast<int>(file.size()) - 1)] = static_cast<char>(random());
      try {
        const DecodedImage image = decode_image(bytes_of(file), {.max_pixels = 100'000});
        EXPECT_EQ(image.size, read_image_size(bytes_of(file)));
        EXPECT_EQ(std::ssize(image.pixels),
                  image.size.width * image.size.height * (image.format == PixelFormat::gray ? 1 : 3));
        ++decoded;
      } catch (const DecodeError& error) {
        EXPECT_THAT(error.what(), testing::ContainsRegex("damaged|truncated|too large|not supported|not an image"));
      }
    }
  }
  EXPECT_GT(decoded, 0);
}

}  // namespace
}  // namespace tilefeed::test
