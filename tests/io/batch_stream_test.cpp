// The stream of batches on the CPU, and its parts.
#include <atomic>
#include <csignal>

#include "io/batches/folders.hpp"
#include "io/batches/ordered_pool.hpp"
#include "io/files.hpp"
#include "io/made_pdf.hpp"
#include "io/numbered_tiff.hpp"
#include "io/temporary_name.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

class Batches : public testing::Test {
 protected:
  void add(const std::string& name, const std::string& content) {
    std::filesystem::create_directories(std::filesystem::path(folder / name).parent_path());
    write_file(folder / name, content);
  }

  /// The names of each batch's pages, once its tensor has been held to the reference back end's.
  std::vector<std::string> drain(BatchStream& stream, const PlanOptions& options = {}) const {
    std::vector<std::string> batches;
    while (const std::optional<tilefeed::Batch> batch = stream.next()) {
      std::vector<Image> images;
      std::string& names = batches.emplace_back();
      for (const BatchPage& page : batch->pages) {
        const DecodedImage image = Document(page.source).decode_for(recipe, page.number - 1);
        images.push_back({.bytes = image.pixels, .layout = {.size = image.size, .format = image.format}});
        names += (names.empty() ? "" : " ") + page.source.lexically_relative(folder / "").string();
        if (page.number != 1) names += "#" + std::to_string(page.number);
      }
      const Plan plan = make_plan(recipe, sizes_of(images), options);
      EXPECT_EQ(batch->plan.shape(), plan.shape());
      EXPECT_TRUE(
          same_bits(plan, {batch->pixel_values.begin(), batch->pixel_values.end()}, reference_output(plan, images)));
    }
    return batches;
  }

  static auto fails_with(const std::string& text) {
    return testing::ThrowsMessage<DecodeError>(testing::HasSubstr(text));
  }

  TemporaryFolder folder;
  Recipe recipe = Recipe::smolvlm({.longest_edge = 64, .tile_size = 16});
  std::string wide = read_file(sample("rgb.png"));
  std::string tall = read_file(sample("exif-6.jpg"));
  std::string cut = wide.substr(0, 500);
};

TEST_F(Batches, GivesFoldersInNaturalOrder) {
  for (const char* name : {"in/p10.png", "in/P2.png", "in/sub/no-extension", "last.png"}) add(name, wide);
  for (const char* name : {"in/p1.jpg", "in/.hidden.jpg"}) add(name, tall);
  add("in/notes.txt", "no image");
  std::filesystem::create_directory_symlink(".", folder / "in/loop");
  const PlanOptions options{.dtype = DType::bf16, .padded = true};
  BatchStream stream(recipe, {folder / "in", folder / "last.png"},
                     {.pages_per_batch = 2, .plan = options, .threads = 3});
  EXPECT_EQ(stream.page_count(), 5);
  EXPECT_THAT(drain(stream, options),
              testing::ElementsAre("in/p1.jpg in/P2.png", "in/p10.png in/sub/no-extension", "last.png"));
  EXPECT_FALSE(stream.next());
  EXPECT_THAT(stream.notes(), testing::ElementsAre(testing::HasSubstr("in/loop and 1 more")));
  EXPECT_THAT(stream.failures(), testing::IsEmpty());
}

TEST_F(Batches, SelectsPagesOfEachDocument) {
  add("long.tif", numbered_tiff(8, 3));
  add("short.tif", numbered_tiff(2));
  BatchStream stream(recipe, {folder / ""}, {.pages_per_batch = 3, .pages = {{7}, {2, 4}, {4, 4}}, .keep_going = true});
  EXPECT_THAT(drain(stream), testing::ElementsAre("long.tif#2 long.tif#4 long.tif#7", "long.tif#8 short.tif#2"));
  EXPECT_THAT(stream.failures(), testing::ElementsAre(testing::Field(&BatchFailure::number, 3)));
  EXPECT_THAT(stream.notes(), testing::ElementsAre(testing::EndsWith("short.tif: there is no page 7; it has 2")));
}

TEST_F(Batches, APageCarriesItsWarnings) {
  BatchStream stream(recipe, {sample("rgb.png"), sample("rgba.png")});
  const std::vector<BatchPage> pages = stream.next().value().pages;
  EXPECT_THAT(pages.at(0).warnings, testing::IsEmpty());
  EXPECT_EQ(pages.at(1).warnings.at(0).kind, DecodeWarning::Kind::alpha_dropped);
}

TEST_F(Batches, ABadFileThrowsInItsTurn) {
  add("1.png", wide);
  add("2.png", cut);
  add("3.jpg", tall);
  BatchStream stream(recipe, {folder / ""}, {.pages_per_batch = 1});
  EXPECT_TRUE(stream.next());
  EXPECT_THAT([&] { stream.next(); }, fails_with("2.png: the PNG is truncated"));
  EXPECT_FALSE(stream.next());

  add("4.jpg", "");
  EXPECT_THAT([&] { BatchStream(recipe, {folder / ""}); }, fails_with("4.jpg: the file is empty"));
  add("0-no-extension", wide.substr(0, 20));
  EXPECT_THAT([&] { BatchStream(recipe, {folder / ""}); }, fails_with("0-no-extension: the PNG is truncated"));
}

TEST_F(Batches, KeepGoingFillsBatchesWithTheRest) {
  for (const char* name : {"1.png", "3.png"}) add(name, wide);
  for (const char* name : {"2.png", "5.png"}) add(name, cut);
  add("4.jpg", "");
  BatchStream stream(recipe, {folder / ""}, {.pages_per_batch = 2, .keep_going = true});
  EXPECT_THAT(drain(stream), testing::ElementsAre("1.png 3.png"));
  std::vector<std::string> failed;
  for (const BatchFailure& failure : stream.failures()) failed.push_back(failure.source.filename());
  EXPECT_THAT(failed, testing::ElementsAre("4.jpg", "2.png", "5.png"));
}

TEST_F(Batches, RefusesFromTheHeaders) {
  EXPECT_THAT([&] { BatchStream(recipe, {folder / ""}); }, fails_with("holds no image"));
  add("a.png", cut);
  const auto open = [&](const BatchOptions& options) {
    return [=, this] { BatchStream(recipe, {folder / ""}, options); };
  };
  constexpr std::size_t kBytes = std::size_t{5} * 3 * 16 * 16 * 4;
  EXPECT_NO_THROW(open({.max_page_bytes = kBytes})());
  EXPECT_THAT(open({.max_page_bytes = kBytes - 1}), fails_with("a.png: the tensor of a 70x5 page is too large"));
  EXPECT_THAT(open({.decode = {.max_pixels = 349}}), fails_with("70x5 is too large"));
  EXPECT_THAT(open({.pages = {{2, 3}}}), fails_with("a.png: there is no page 2; it has 1"));
  EXPECT_THAT(open({.pages = {{0, 3}}}), refuses("pages 0-3"));
  EXPECT_THAT(open({.pages_per_batch = 0}), refuses("pages_per_batch is 0"));
  EXPECT_THAT(open({.threads = -1}), refuses("thread count"));
  EXPECT_THROW(open({.gpu = 1000})(), CudaError);
}

TEST_F(Batches, ShardsAndBudgetsOfTokensAndOfMemory) {
  add("a.tif", numbered_tiff(9));
  recipe = Recipe::from_config("pixtral");  // A page has one token up to the sixth, and then two.
  const auto batches_of = [&](int shard) {
    BatchStream stream(recipe, {folder / ""}, {.threads = 4},
                       {.tokens_per_batch = 3, .memory_bytes = 300, .shard = shard, .shards = 2});
    return drain(stream);
  };
  EXPECT_THAT(batches_of(0), testing::ElementsAre("a.tif a.tif#2 a.tif#3", "a.tif#4 a.tif#5"));
  EXPECT_THAT(batches_of(1), testing::ElementsAre("a.tif#6 a.tif#7", "a.tif#8", "a.tif#9"));
  EXPECT_THAT([&] { batches_of(2); }, refuses("no shard 2 of 2"));
}

TEST_F(Batches, ThreadsShareOutTheRunsOfAPdf) {
  add("a.pdf", make_pdf(std::vector<PdfPage>(20)));
  BatchStream stream(recipe, {folder / "", folder / ""}, {.pages_per_batch = 16, .threads = 3});
  const std::optional<tilefeed::Batch> batch = stream.next();
  const std::size_t bytes = batch.value().plan.images()[0].bytes;
  const DecodedImage alone = decode_image(folder / "a.pdf");
  const std::vector<Image> images{{.bytes = alone.pixels, .layout = {.size = alone.size, .format = alone.format}}};
  const Plan plan = make_plan(recipe, sizes_of(images));
  const auto last = batch->pixel_values.last(bytes);
  EXPECT_TRUE(same_bits(plan, {last.begin(), last.end()}, reference_output(plan, images)));
}

TEST_F(Batches, MayEndEarly) {
  BatchStream stream(recipe, std::vector<std::filesystem::path>(200, sample("rgb.png")), {.pages_per_batch = 3});
  EXPECT_EQ(stream.next().value().pages.size(), 3);
}

TEST(NaturalOrder, IsATotalOrderOfNumbersAndLetters) {
  const std::vector<std::string> names{
      "",         "01", "1",    "2", "10", "99999999999999999999", "100000000000000000000", "A.x", "a.x", "a (2).x",
      "a (10).x", "a2", "a02b", "B", "é"};
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (std::size_t j = 0; j < names.size(); ++j) {
      EXPECT_EQ(io::naturally_before(names[i], names[j]), i < j) << names[i] << " and " << names[j];
    }
  }
}

TEST(OrderedPool, KeepsItsOrderAndItsBounds) {
  for (const auto& [most_bytes, most_ahead] : {std::pair{30U, 3U}, {25U, 2U}, {1U, 1U}}) {
    std::atomic<std::size_t> asked = 0;
    // Each item gives its number, and how many had been asked for when it ran.
    io::OrderedPool<std::pair<std::size_t, std::size_t>> pool(4, most_bytes);
    for (std::size_t i = 0; i < 300; ++i) pool.add({[&asked, i] { return std::pair{i, asked.load()}; }, 10});
    for (std::size_t i = 0; i < 300; ++i) {
      ++asked;
      const auto [item, asked_then] = pool.take();
      ASSERT_EQ(item, i);
      ASSERT_LT(item, asked_then + most_ahead);
    }
  }
}

TEST(TemporaryNameDeathTest, ASignalRemovesEveryName) {
  const TemporaryFolder folder;
  const auto create = [](const char* name) { write_file(name, "half"); };
  const auto interrupted = [&] {
    static_cast<void>(std::signal(SIGHUP, SIG_IGN));
    io::remove_temporaries_on_signals();
    const io::TemporaryName first(folder / "", create);
    const io::TemporaryName second(folder / "", create);
    static_cast<void>(std::raise(SIGHUP));
    if (folder.names().size() == 2) static_cast<void>(std::raise(SIGTERM));
  };
  EXPECT_EXIT(interrupted(), testing::KilledBySignal(SIGTERM), "");
  EXPECT_THAT(folder.names(), testing::IsEmpty());
}

}  // namespace
}  // namespace tilefeed::test
