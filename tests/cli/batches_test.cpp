// `preprocess` on many pages: folders of outputs, failures, resuming, limits, signals and progress.
#include <fcntl.h>
#include <unistd.h>

#include "cli/page.hpp"
#include "cli/tensors.hpp"
#include "cli/terminal.hpp"
#include "io/numbered_tiff.hpp"

namespace tilefeed::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::MatchesRegex;

class ManyPages : public testing::Test {
 protected:
  void add(const std::string& name, const std::string& content) {
    std::filesystem::create_directories(std::filesystem::path(folder / name).parent_path());
    write_file(folder / name, content);
  }

  /// In `folder`, with `recipe`.
  Outcome preprocess(std::vector<std::string> arguments, const std::string& script = "exec \"$@\"") const {
    arguments.insert(arguments.begin(), {"preprocess", "--device", "cpu", "--set", "size.longest_edge=64", "--set",
                                         "max_image_size.longest_edge=16"});
    return run_tool(arguments, "cd \"" + folder / "" + "\" || exit\n" + script);
  }

  [[nodiscard]] std::vector<std::string> outputs() const {
    const std::set<std::string> names = out.names();
    return {names.begin(), names.end()};
  }

  TemporaryFolder folder;
  TemporaryFolder out;
  Recipe recipe = Recipe::smolvlm({.longest_edge = 64, .tile_size = 16});
  std::string wide = read_file(sample("rgb.png"));
  std::string tall = read_file(sample("exif-6.jpg"));
  std::string cut = wide.substr(0, 500);
};

TEST_F(ManyPages, NamesNeverCollideAndOutputsRecordTheirSource) {
  const std::string longest = std::string(179, 'x') + "ä" + std::string(70, 'y') + ".png";
  for (const std::string& name : std::vector<std::string>{"x/a.png", "y/a.png", "y/" + longest}) add(name, wide);
  for (const char* name : {"x/a.jpg", "x/A.PNG"}) add(name, tall);
  const Outcome outcome = preprocess({"x", "y/", "./x/../x/a.png", "-o", out / ""});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, HasSubstr("6 pages written"));

  std::set<std::string> folded;
  std::multiset<std::string> sources;
  for (std::string name : outputs()) {
    const Safetensors tensors(out / name);
    EXPECT_TRUE(holds(tensors.values<std::byte>("pixel_values"), {tensors.metadata("source")}, recipe, {}));
    EXPECT_EQ(tensors.metadata("page"), "1");
    EXPECT_THAT(name, MatchesRegex(R"((a\.png|a\.jpg|A\.PNG|x{179})\.[0-9a-f]{12}(~2)?\.safetensors)"));
    sources.insert(std::filesystem::relative(tensors.metadata("source"), folder / ""));
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    folded.insert(name);
  }
  EXPECT_EQ(folded.size(), 6);
  EXPECT_THAT(sources, ElementsAre("x/A.PNG", "x/a.jpg", "x/a.png", "x/a.png", "y/a.png", "y/" + longest));
}

TEST_F(ManyPages, ADocumentGivesAFileForEachChosenPage) {
  add("a.tif", numbered_tiff(10));
  ASSERT_EQ(preprocess({"a.tif", "--pages", "2,10", "-o", out / ""}).status, 0);
  ASSERT_THAT(outputs(), ElementsAre(HasSubstr(".p0002.safetensors"), HasSubstr(".p0010.safetensors")));
  EXPECT_EQ(Safetensors(out / outputs()[1]).metadata("page"), "10");
  EXPECT_THAT(preprocess({"a.tif", "-o", out / "", "--skip-existing"}).out, HasSubstr("8 pages written, 2 already"));

  EXPECT_THAT(run_tool({"plan", folder / "", "--pages", "9-"}).out,
              MatchesRegex(".*a.tif, page 9: 19x4 [^\n]*\n[^\n]*a.tif, page 10: 20x4 [^\n]*\ntotal: 2 pages[^\n]*\n"));
  EXPECT_THAT(run_tool({"plan", folder / "a.tif", "--pages", "3", "--json"}).out, HasSubstr(R"("page":3)"));
}

TEST_F(ManyPages, ResumesOnlyWhatHasTheSameSourceAndSettings) {
  for (const char* format : {"safetensors", "npy"}) {
    const auto resume = [&](std::vector<std::string> arguments) {
      arguments.insert(arguments.end(), {"-o", out / format + "/", "--format", format, "--skip-existing"});
      return preprocess(arguments);
    };
    add("b.png", wide + "1");
    add("a/b.png", wide);
    EXPECT_THAT(resume({"b.png"}).out, HasSubstr("1 page written, on"));
    EXPECT_THAT(resume({"a", folder / "b.png"}).out, HasSubstr("1 page written, 1 already there"));

    const auto time = std::filesystem::last_write_time(folder / "b.png");
    add("b.png", wide + "2");
    std::filesystem::last_write_time(folder / "b.png", time);
    const Outcome changed = resume({"a", "b.png"});
    EXPECT_THAT(changed.out, HasSubstr("1 page written, 1 already there"));
    EXPECT_THAT(changed.err, HasSubstr("was not made from this source with these settings"));

    for (const auto& [flag, value] :
         {std::pair{"--match", "pillow12"}, {"--background", "white"}, {"--set", "image_mean=0.25"}}) {
      EXPECT_THAT(resume({"a", flag, value}).out, HasSubstr("1 page written, on")) << flag;
      EXPECT_THAT(resume({"a"}).out, HasSubstr("1 page written, on")) << flag;
    }
    for (const auto& entry : std::filesystem::directory_iterator(out / format)) {
      if (entry.path().extension() != ".json") std::filesystem::resize_file(entry, entry.file_size() - 1);
    }
    EXPECT_THAT(resume({"a", "b.png"}).out, HasSubstr("2 pages written, on"));
  }
}

TEST_F(ManyPages, ASingleFileResumesButAPipeNever) {
  add("a.png", wide);
  for (const char* ending : {"on cpu\n", "already there\n"}) {
    EXPECT_THAT(preprocess({"a.png", "-o", "a.npy", "--skip-existing"}).out, testing::EndsWith(ending));
    EXPECT_THAT(preprocess({"/dev/stdin", "-o", "b.npy", "--skip-existing"}, "cat a.png | \"$@\"").out,
                testing::EndsWith("on cpu\n"));
  }
  const auto record = nlohmann::json::parse(read_file(folder / "a.npy.json"));
  EXPECT_EQ(record.at("source"), std::filesystem::canonical(folder / "a.png").string());
  EXPECT_EQ(record.at("pages").at(0).at("source_bytes"), wide.size());
}

TEST_F(ManyPages, ABadFileStopsTheRunAfterThePagesBeforeIt) {
  for (const char* name : {"1.png", "3.png"}) add(name, wide);
  add("2\x1b[2J\n.png", cut);
  EXPECT_TRUE(failed(preprocess({".", "-o", out / ""}), "2\\x1b[2J\\x0a.png: the PNG is truncated"));
  EXPECT_THAT(outputs(), ElementsAre(testing::StartsWith("1.png.")));

  const Outcome outcome = preprocess({".", "-o", out / "", "--keep-going", "--skip-existing"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("1 page written, 1 already there"));
  EXPECT_THAT(outcome.err, HasSubstr("failed: ./2\\x1b[2J\\x0a.png\ntilefeed: 1 failure, and 2 pages done\n"));
}

TEST_F(ManyPages, KeepGoingPadsASingleFileAsIfTheBadPagesWereNotThere) {
  // Pixtral pads to the largest image, and the tall one is bad.
  const std::string tall_png = read_file(sample("exif-6.png"));
  add("1.png", wide);
  add("2.png", tall_png.substr(0, 500));
  add("3.png", "");
  add("4.png", read_file(sample("rgba.png")));
  const Outcome outcome = run_tool(
      {"preprocess", folder / "", "--model", "pixtral", "--padded", "--keep-going", "-o", out / "a.safetensors"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("2.png: the PNG is truncated"), HasSubstr("3.png: the file is empty")));
  EXPECT_EQ(outcome.err.find("warning"), outcome.err.rfind("warning"));
  const Safetensors tensors(out / "a.safetensors");
  EXPECT_EQ(tensors.type("pixel_values"), "F32[2,3,16,80]");
  EXPECT_TRUE(holds(tensors.values<std::byte>("pixel_values"), {folder / "1.png", folder / "4.png"},
                    Recipe::from_config("pixtral"), {.padded = true}));
  EXPECT_THAT(nlohmann::json::parse(tensors.metadata("pages")).at(1).at("source"), testing::EndsWith("4.png"));

  EXPECT_EQ(preprocess({"2.png", "3.png", "--keep-going", "-o", out / "b.npy"}).status, 1);
  EXPECT_THAT(outputs(), ElementsAre("a.safetensors"));
}

TEST_F(ManyPages, AWarningNamesTheFlagThatEndsIt) {
  for (const auto& [file, flag, value] :
       {std::array<std::string, 3>{"rgba.png", "--background", "white"}, {"gray-16-bit.png", "--gray16", "scale"}}) {
    EXPECT_THAT(preprocess({sample(file), "-o", "default.npy"}).err,
                AllOf(HasSubstr("warning: " + sample(file)), HasSubstr(flag + " " + value)));
    EXPECT_EQ(preprocess({sample(file), "-o", "remedy.npy", flag, value}).err, "");
    EXPECT_NE(read_file(folder / "default.npy"), read_file(folder / "remedy.npy"));
  }
}

TEST_F(ManyPages, LimitsRefuseFromTheHeader) {
  add("cut.png", cut);  // Its five tiles take 15,360 bytes.
  const auto with = [&](const std::string& flag, const std::string& value) {
    return preprocess({"cut.png", "cut.png", "-o", out / "a.npy", flag, value});
  };
  EXPECT_TRUE(failed(with("--max-image-pixels", "349"), "cut.png: 70x5 is too large"));
  EXPECT_TRUE(failed(with("--max-page-bytes", "15kB"), "15360 bytes, and the limit for a page is 15000"));
  EXPECT_TRUE(failed(with("--max-page-bytes", "15KiB"), "truncated"));
  EXPECT_TRUE(failed(with("--max-output-bytes", "30KiB"), "a.npy would be too large: 30848 bytes"));
  EXPECT_TRUE(failed(with("--max-output-bytes", "-1"), "--max-output-bytes", 2));
  EXPECT_TRUE(failed(with("--dpi", "0"), "dpi must be a positive number"));
  EXPECT_TRUE(failed(with("--format", "npy"), "--format is for -o DIR/"));
  EXPECT_TRUE(failed(with("--pages", "3-1"), "\"3-1\" is not a page", 2));
  EXPECT_THAT(outputs(), IsEmpty());
}

TEST_F(ManyPages, AFullDiskStopsEvenKeepGoing) {
  add("a.png", wide);
  EXPECT_TRUE(failed(preprocess({"a.png", "-o", out / "", "--keep-going"}, "ulimit -f 8; \"$@\""), "cannot write"));
  EXPECT_THAT(outputs(), IsEmpty());
}

TEST_F(ManyPages, AFolderIsWrittenWhenTheSystemGivesOneThread) {
  const std::string room_for_one_stack = "ulimit -s 4000000 && ulimit -v 6000000 && exec \"$@\"";
  if (run_tool({"--version"}, room_for_one_stack).status != 0) GTEST_SKIP() << "the tool cannot start in these limits";
  add("a.png", wide);
  const Outcome outcome = preprocess({"a.png", "--threads", "1", "-o", out / ""}, room_for_one_stack);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outputs(), ElementsAre(HasSubstr("a.png")));
}

TEST_F(ManyPages, ASignalLeavesOnlyTheEarlierOutput) {
  write_file(out / "a.npy", "earlier");
  for (const std::string signal : {"INT", "TERM"}) {
    // The tool opens `gate` once it has b's header. Then b becomes a pipe, which holds the tool up in mid-run.
    const std::string script =
        "rm -f b gate; cp a b; mkfifo gate\n"
        "({ rm b; mkfifo b; cat a; } >gate\n"
        " until ls -l /proc/$$/fd | grep -q " +
        out / "" +
        "; do kill -0 $$ || exit; done\n"
        " kill -" +
        signal +
        " $$) &\n"
        "exec env --default-signal \"$@\"";
    add("a", wide);
    EXPECT_EQ(preprocess({"a", "b", "gate", "--threads", "1", "-o", out / "a.npy"}, script).status, -1);
    EXPECT_THAT(outputs(), ElementsAre("a.npy"));
    EXPECT_EQ(read_file(out / "a.npy"), "earlier");
  }
}

TEST_F(ManyPages, NoOutputReplacesAnInput) {
  add("x.npy", wide);
  add("bad.npy", "");
  std::filesystem::create_symlink("x.npy", folder / "link.npy");
  for (const char* output : {"x.npy", "./link.npy", "bad.npy"}) {
    EXPECT_TRUE(failed(preprocess({".", "bad.npy", "--keep-going", "-o", output}), "would replace its source"));
  }
  EXPECT_EQ(read_file(folder / "x.npy"), wide);
}

TEST_F(ManyPages, APageThatMemoryCannotHoldFailsByName) {
  if (run_tool({"--version"}, "ulimit -v 300000 && \"$@\"").status != 0) GTEST_SKIP() << "a sanitizer needs more";
  add("1.pbm", "P4 13000 13000\n" + std::string(std::size_t{1625} * 13000, '\0'));
  add("2.png", wide);
  // The first has no room for its pixels, and the second none for its tensor.
  for (const auto& [first, setting] :
       {std::pair{"1.pbm", "do_resize=true"}, {"2.png", "max_image_size.longest_edge=4096"}}) {
    const Outcome outcome =
        preprocess({first, "2.png", "--set", setting, "--threads", "1", "--keep-going", "-o", out / ""},
                   "ulimit -v 160000 && \"$@\"");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(std::string(first) + ": there is not enough memory"), HasSubstr(" done")));
  }
  EXPECT_EQ(outputs().size(), 1);
}

TEST_F(ManyPages, PlanKeepsGoingAndGivesTheTotal) {
  add("1.png", wide);
  add("2.png", "");
  add("3.tif", numbered_tiff(2));
  std::vector<std::string> arguments{"plan", "--model", "clip", folder / "", "9x9"};
  EXPECT_TRUE(failed(run_tool(arguments), "2.png: the file is empty"));
  arguments.emplace_back("--keep-going");
  const Outcome outcome = run_tool(arguments);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, testing::EndsWith("bytes\ntotal: 4 pages, 1024 image tokens, 2408448 bytes\n"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("2.png: the file is empty"), HasSubstr("1 failure, and 4 pages done")));
  arguments.emplace_back("--json");
  EXPECT_THAT(run_tool(arguments).out,
              testing::EndsWith(R"({"total":{"pages":4,"failures":1,"tokens":1024,"bytes":2408448}})"
                                "\n"));
}

TEST(Messages, AreShortAndHaveNoControlCharacters) {
  for (const std::string& text : {std::string(100'000, 'A'), std::string("\x1b[2J")}) {
    for (const std::vector<std::string>& arguments :
         std::vector<std::vector<std::string>>{{"plan", text},
                                               {text},
                                               {"plan", "1x1", "--dtype", text},
                                               {"plan", "1x1", "--model", text},
                                               {"plan", "1x1", "--pages", text}}) {
      const Outcome outcome = run_tool(arguments);
      EXPECT_NE(outcome.status, 0);
      EXPECT_LT(outcome.err.size(), 1500);
      EXPECT_THAT(outcome.err,
                  AllOf(HasSubstr(text.starts_with('A') ? "more bytes" : "\\x1b[2J"), testing::Not(HasSubstr("\x1b"))));
    }
  }
}

TEST_F(ManyPages, ATerminalShowsProgress) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_TRUE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  add("a.png", wide);
  EXPECT_EQ(preprocess({"a.png", "a.png", "-o", "a.npy"}, std::string("\"$@\" 2>") + ptsname(terminal)).status, 0);
  std::string shown;
  for (char c = 0; read(terminal, &c, 1) == 1;) shown += c;
  close(terminal);
  EXPECT_THAT(shown, MatchesRegex("\r\\[ +\\] 0/2 pages.*\r\\[#+\\] 2/2 pages, [0-9.]+ pages/s, 0:00 left *\r +\r"));
}

TEST(ProgressLine, LeavesSkippedPagesOutOfTheRateAndFitsTheTerminal) {
  const cli::ProgressCounts counts{.total = 10000, .done = 2500, .skipped = 2480};
  EXPECT_EQ(cli::progress_line(counts, 10, 80),
            "[######                  ] 2500/10000 pages, 2.0 pages/s, 1:02:30 left");
  EXPECT_EQ(cli::progress_line(counts, 10, 17), "2500/10000 pages");
  EXPECT_EQ(cli::printable("März\t\xc2\x9b£"), "März\\x09\\xc2\\x9b£");
}

TEST(PagesFlag, TakesPagesAndRanges) {
  std::vector<int> ends;
  for (const auto [first, last] : io::parse_page_ranges("1-3, 7,10-")) ends.insert(ends.end(), {first, last});
  EXPECT_THAT(ends, ElementsAre(1, 3, 7, 7, 10, PageRange().last));
  for (const char* text : {"", "0", "1,", "-3", "1-2-3", "2x", "1--2", "1-99999999999"}) {
    EXPECT_THAT([&] { io::parse_page_ranges(text); }, refuses("is not a page")) << text;
  }
}

}  // namespace
}  // namespace tilefeed::test
