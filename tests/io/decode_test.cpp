#include <zlib.h>

#include "io/decoding.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

std::uint32_t rgb_crc32(const DecodedImage& image) {
  std::vector<std::uint8_t> rgb;
  for (const std::uint8_t value : image.pixels) rgb.insert(rgb.end(), image.format == PixelFormat::gray ? 3 : 1, value);
  return crc32(0, rgb.data(), rgb.size());
}

TEST(Decode, EqualsLoadImageFromAPathAndFromMemory) {
  std::ifstream table(TILEFEED_IO_TESTS "/expected.tsv");
  std::string name;
  std::getline(table, name);
  int page = 0;
  Size size;
  std::uint32_t crc = 0;
  std::uint32_t remedied_crc = 0;
  int files = 0;
  for (; table >> name >> page >> size.width >> size.height >> crc >> remedied_crc; files += page == 0 ? 1 : 0) {
    SCOPED_TRACE(name);
    const std::string file = read_file(sample(name));
    for (const Document& document : {Document(sample(name)), Document(bytes_of(file))}) {
      const DecodedImage image = document.decode(page);
      EXPECT_EQ(document.page_size(page), size);
      EXPECT_EQ(image.size, size);
      EXPECT_EQ(image.format, name.starts_with("gray") ? PixelFormat::gray : PixelFormat::rgb);
      EXPECT_EQ(rgb_crc32(image), crc);
      // There is a warning exactly where a remedy changes the picture.
      const Kind kind = name.starts_with("gray-16") ? Kind::gray16_clipped : Kind::alpha_dropped;
      EXPECT_EQ(kinds_of(image), std::vector(crc == remedied_crc ? 0 : 1, kind));
    }
    const DecodedImage remedied = Document(sample(name), {.white_background = true, .scale_gray16 = true}).decode(page);
    EXPECT_EQ(rgb_crc32(remedied), remedied_crc);
    EXPECT_TRUE(remedied.warnings.empty());
  }
  EXPECT_EQ(files, std::distance(std::filesystem::directory_iterator(sample("")), {}));
}

TEST(Decode, LeavesAnImageUnturnedOnRequest) {
  const DecodedImage stored = decode_image(sample("rgb.png"));
  for (const char* name : {"exif-6.png", "exif-3.png", "exif-6.tif"}) {
    EXPECT_EQ(decode_image(sample(name), {.turn_upright = false}).pixels, stored.pixels) << name;
    EXPECT_EQ(read_image_size(sample(name), {.turn_upright = false}), stored.size) << name;
  }
}

TEST(Decode, ACutAnywhereBeforeTheLastPixelIsTruncation) {
  // With the bytes at the end that hold no pixel.
  for (const auto& [name, tail] : {std::pair{"gray.png", 20},
                                   {"exif-6.jpg", 0},
                                   {"progressive-422.jpg", 0},
                                   {"lossy-exif-6.webp", 0},
                                   {"clear.gif", 4},
                                   {"rgb.bmp", 2},
                                   {"run-lengths.bmp", 3},
                                   {"rgb.ppm", 0},
                                   {"gray.pbm", 0},
                                   {"rgba.tif", 0},
                                   {"tiled-planes.tif", 4}}) {
    const std::string file = read_file(sample(name));
    for (std::size_t length = 3; length < file.size() - tail; length += length < 200 ? 1 : 7) {
      ASSERT_THAT([&] { decode_image(bytes_of(file).first(length)); }, fails_with("truncated")) << name << length;
    }
  }
}

TEST(Decode, WarnsOfDamageThatTheDecoderReadsPast) {
  for (const auto& [name, offset] : {std::pair{"gray.jpg", 400}, {"gray-fax.tif", 40}}) {
    std::string file = read_file(sample(name));
    file.replace(offset, 8, name == std::string("gray.jpg") ? "\xff\xd3\1\2\3\4\5\6" : "\2\2\2\2\2\2\2\2");
    EXPECT_EQ(kinds_of(decode_image(bytes_of(file))), std::vector{Kind::damaged}) << name;
  }
  std::string padded = read_file(sample("gray.jpg"));
  padded.insert(padded.size() - 2, 64, '\0');
  EXPECT_TRUE(decode_image(bytes_of(padded)).warnings.empty());
}

TEST(Decode, FindsAJpegsSizeBehindLongMetadata) {
  std::string file = read_file(sample("exif-6.jpg"));
  for (int segment = 0; segment < 4; ++segment) file.insert(2, "\xff\xe2\xff\xff" + std::string(0xfffd, 'x'));
  EXPECT_EQ(decode_image(bytes_of(file)).pixels, decode_image(sample("exif-6.jpg")).pixels);
}

TEST(Decode, RefusesRareKindsOfTiffByName) {
  using namespace std::string_literals;
  const std::string intact = read_file(sample("tiled-planes.tif"));
  const auto with = [&](const std::string& tag, const std::string& value) {
    std::string file = intact;
    return file.replace(file.rfind(tag + "\3\0\1\0\0\0"s) + 8, value.size(), value);
  };
  EXPECT_THAT([&] { read_image_size(bytes_of(with("\6\1", "\10"))); }, fails_with("Lab colour is not supported"));
  EXPECT_THAT([&] { read_image_size(bytes_of(with("\2\1", "\14"))); }, fails_with("12-bit samples"));
  EXPECT_THAT([&] { read_image_size(bytes_of(with("\3\1", "\x65\x87"))); }, fails_with("JBIG compression"));
}

TEST(Decode, APngNeedsNoEndChunk) {
  const std::string file = read_file(sample("rgb.png"));
  EXPECT_EQ(decode_image(bytes_of(file).first(file.size() - 12)).pixels, decode_image(bytes_of(file)).pixels);
}

TEST(Decode, NamesTheCause) {
  std::string damaged = read_file(sample("rgb.png"));
  damaged.replace(100, 50, 50, '\0');
  for (const auto& bad :
       std::vector<std::pair<std::string, std::string>>{{"", "empty"},
                                                        {"<!DOCTYPE html>", "not an image but an HTML page"},
                                                        {"BMW 320i, 2004, blue", "not an image"},
                                                        {"....ftypavif", "AVIF"},
                                                        {"....ftypmif1....mif1avif", "AVIF"},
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
  for (const auto& path : std::set<std::filesystem::path>(std::filesystem::directory_iterator(sample("")), {})) {
    SCOPED_TRACE(path);
    const std::string intact = read_file(path);
    const int last = static_cast<int>(intact.size()) - 1;
    for (int trial = 0; trial < 150; ++trial) {
      std::vector<char> mutant(intact.begin(), intact.end());  // No spare byte hides a read past the end.
      for (int change = 0; change <= trial % 3; ++change) {
        // Headers and directories are at the two ends.
        const int depth = between(random, 0, trial % 2 == 0 ? last : std::min(last, 160));
        mutant[trial % 4 == 3 ? last - depth : depth] = static_cast<char>(random() >> random() % 32);
      }
      const auto file = std::as_bytes(std::span(mutant));
      try {
        const DecodedImage image = decode_image(file, {.max_pixels = 100'000});
        EXPECT_EQ(image.size, read_image_size(file));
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
