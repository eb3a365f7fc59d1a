#include <unistd.h>

#include <thread>

#include "io/decoding.hpp"

namespace tilefeed::test {
namespace {

constexpr std::size_t kTiffHeaderBytes = 8;
constexpr std::size_t kTiffPageBytes = 80;

/// Page i is one gray pixel of value i % 256. Each directory is followed by its pixel.
std::string numbered_tiff(int pages) {
  std::string file("II*\0\10\0\0\0", kTiffHeaderBytes);
  const auto put = [&](std::uint64_t value, int bytes) {
    for (int at = 0; at < bytes; ++at) file += static_cast<char>(value >> 8 * at);
  };
  for (int page = 0; page < pages; ++page) {
    const int end = static_cast<int>(file.size() + kTiffPageBytes);
    put(6, 2);
    for (const auto& [tag, value] : {std::pair{256, 1}, {257, 1}, {258, 8}, {262, 1}, {273, end - 2}, {279, 1}}) {
      put(tag | 4 << 16 | std::uint64_t{1} << 32, 8);  // One LONG.
      put(value, 4);
    }
    put(page + 1 < pages ? end : 0, 4);
    put(page % 256, 2);
  }
  return file;
}

TEST(Document, DecodesPagesFromSeveralThreads) {
  const TemporaryFolder folder;
  write_file(folder / "book.tif", numbered_tiff(1000));
  const Document document(folder / "book.tif");
  ASSERT_EQ(document.page_count(), 1000);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&document, thread] {
      for (int page = 999 - thread; page >= 0; page -= 4) EXPECT_EQ(document.decode(page).pixels.at(0), page % 256);
    });
  }
  EXPECT_THROW(static_cast<void>(document.decode(1000)), std::out_of_range);
  EXPECT_THROW(static_cast<void>(document.page_size(-1)), std::out_of_range);
}

TEST(Document, ReachesAPageWithoutThoseBeforeIt) {
  std::string file = numbered_tiff(100);
  const Document document(bytes_of(file));
  std::fill_n(&file[kTiffHeaderBytes + kTiffPageBytes], 98 * kTiffPageBytes, '\0');
  EXPECT_EQ(document.decode(99).pixels.at(0), 99);
  EXPECT_THAT([&] { static_cast<void>(document.decode(50)); }, fails_with("page 51: the TIFF is damaged"));
}

TEST(Document, APageOfALongTiffTakesNoMoreReadsThanThatOfAShortOne) {
  const auto reads_so_far = [] {
    const std::string counters = read_file("/proc/thread-self/io");
    return std::stol(counters.substr(counters.find("syscr:") + 6));
  };
  if (!std::filesystem::exists("/proc/thread-self/io")) GTEST_SKIP() << "this kernel does not count reads";
  const TemporaryFolder folder;
  const auto reads_for_last_of = [&](int pages) {
    write_file(folder / "book.tif", numbered_tiff(pages));
    const Document document(folder / "book.tif");
    const long before = reads_so_far();
    EXPECT_EQ(document.decode(pages - 1).pixels.at(0), (pages - 1) % 256);
    return reads_so_far() - before;
  };
  const long few = reads_for_last_of(2);
  EXPECT_LE(reads_for_last_of(1000), few);
}

TEST(Document, TheLostRestOfATiffIsOneBadPage) {
  const std::string file = numbered_tiff(9).substr(0, kTiffHeaderBytes + 2 * kTiffPageBytes + 10);
  const Document document(bytes_of(file));
  ASSERT_EQ(document.page_count(), 3);
  EXPECT_EQ(document.decode(1).pixels.at(0), 1);
  EXPECT_THAT([&] { static_cast<void>(document.page_size(2)); }, fails_with("page 3: the TIFF is truncated"));
}

TEST(Document, AChainOfPagesThatLoopsEnds) {
  std::string file = numbered_tiff(3);
  file[file.size() - 6] = kTiffHeaderBytes;
  EXPECT_EQ(Document(bytes_of(file)).page_count(), 3);
}

TEST(Document, DecodeImageWarnsOfMorePages) {
  const DecodedImage image = decode_image(sample("pages.tif"));
  ASSERT_EQ(kinds_of(image), std::vector{Kind::more_pages});
  EXPECT_EQ(image.warnings[0].message, "only the first of 3 pages is read");
}

TEST(Document, OpensWithoutReadingTheWholeFile) {
  const TemporaryFolder folder;
  for (const char* name : {"rgb.jpg", "rgb.png", "alpha.webp", "rgba.tif", "rgb.bmp", "gray.gif", "rgb.ppm"}) {
    write_file(folder / name, read_file(sample(name)));
    std::filesystem::resize_file(folder / name, std::uint64_t{1} << 40);  // Sparse, and more than memory holds.
    EXPECT_EQ(read_image_size(folder / name), (Size{70, 5})) << name;
  }
}

TEST(Document, KeepsNoDescriptorAndNoticesAReplacedFile) {
  const auto descriptors = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); };
  const TemporaryFolder folder;
  write_file(folder / "page.pgm", "P5 1 1 255 a");
  const auto before = descriptors();
  const Document document(folder / "page.pgm");
  EXPECT_EQ(descriptors(), before);
  write_file(folder / "page.pgm", "P5 2 1 255 ab");
  EXPECT_THAT([&] { static_cast<void>(document.decode(0)); }, fails_with("page.pgm: the file has changed"));
}

TEST(Document, KeepsWhatAPipeGave) {
  const std::string file = numbered_tiff(30);
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  ASSERT_EQ(write(ends[1], file.data(), file.size()), std::ssize(file));
  close(ends[1]);
  const Document document("/dev/fd/" + std::to_string(ends[0]));
  close(ends[0]);
  EXPECT_EQ(document.decode(29).pixels.at(0), 29);
}

}  // namespace
}  // namespace tilefeed::test
