// `plan`, `compare`, and the tool with no command.
#include "cli/commands.hpp"

#include "cli/tool.hpp"

namespace tilefeed::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(Tool, HasHelpAndAVersion) {
  const Outcome help = run_tool({"--help"});
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, AllOf(HasSubstr("preprocess"), HasSubstr("plan"), HasSubstr("compare")));
  EXPECT_THAT(run_tool({"preprocess", "--help"}).out, HasSubstr("{auto,cpu,cuda,cuda:N,reference}"));
  const Outcome version = run_tool({"--version"});
  EXPECT_EQ(version.status, 0);
  EXPECT_EQ(version.out, "tilefeed " TILEFEED_VERSION "\n");
}

TEST(Tool, NeedsAKnownCommand) {
  EXPECT_TRUE(failed(run_tool({}), "Usage", 2));
  EXPECT_TRUE(failed(run_tool({"preproces"}), "preproces", 2));
}

TEST(Tool, FailsWhenItsOutputIsLost) {
  EXPECT_TRUE(failed(run_tool({"plan", "1x1"}, "\"$@\" >/dev/full"), "cannot write to standard output"));
}

TEST(PlanCommand, PrintsALineForEachInput) {
  EXPECT_EQ(
      run_tool({"plan", "1240x1754", "512x512"}).out,
      "1240x1754: 1240x1754 -> 1536x2048, 4 rows x 3 cols, 13 tiles of 512x512, 832 image tokens, 40894464 bytes\n"
      "512x512: 512x512 -> 2048x2048, 4 rows x 4 cols, 17 tiles of 512x512, 1088 image tokens, 53477376 bytes\n"
      "total: 2 pages, 1920 image tokens, 94371840 bytes\n");
  EXPECT_EQ(run_tool({"plan", "640x480", "--json", "--no-split", "--dtype", "f16"}).out,
            R"({"input":"640x480","width":640,"height":480,"resized_width":512,"resized_height":512,"tile_width":512,)"
            R"("tile_height":512,"rows":0,"cols":0,"tiles":1,"tokens":64,"bytes":1572864,"shape":[1,3,512,512]})"
            "\n");
}

TEST(PlanCommand, GivesEachModelsShapeAndSideOutputs) {
  EXPECT_THAT(run_tool({"plan", "1275x1650", "--json", "--model", "qwen2.5-vl"}).out,
              AllOf(HasSubstr(R"("tokens":2714,)"), HasSubstr(R"("shape":[10856,1176],"image_grid_thw":[1,118,92]})")));
  EXPECT_THAT(run_tool({"plan", "1275x1650", "--json", "--model", "siglip2-naflex", "--padded"}).out,
              HasSubstr(R"("tokens":252,"bytes":786432,"shape":[1,256,768],"spatial_shapes":[18,14]})"));
  EXPECT_THAT(run_tool({"plan", "1080x675", "--model", "mistral-small"}).out,
              AllOf(HasSubstr("-> 1092x700"), HasSubstr("975 image tokens")));
  EXPECT_TRUE(failed(run_tool({"plan", "2010x10", "--model", "qwen3-vl"}), "aspect ratio is 201"));
}

TEST(PlanCommand, GivesAFilesUprightSizeWithoutItsPixels) {
  const TemporaryFolder folder;
  const std::string path = folder / "\"M\xe4rz\".png";
  write_file(path, read_file(sample("exif-6.png")).substr(0, 200));
  EXPECT_THAT(run_tool({"plan", "--json", path}).out,
              AllOf(HasSubstr("\\\"M\uFFFDrz\\\".png"), HasSubstr(R"("width":5,"height":70,)"),
                    HasSubstr(R"("rows":4,"cols":1,"tiles":5,"tokens":320,)")));
}

TEST(PlanCommand, RefusesBadInputsByName) {
  for (const std::string size : {"0x100", "100x0", "16777217x1", "99999999999999999999x1"}) {
    EXPECT_TRUE(failed(run_tool({"plan", "1x1", size}), size + ": each side must be from 1 to 16777216"));
  }
  EXPECT_TRUE(failed(run_tool({"plan", "10x10.png"}), "10x10.png: No such file"));
}

TEST(CompareCommand, PassesEveryAvailableBackEnd) {
  const std::string page = sample("rgb.jpg");
  const Outcome outcome = run_tool({"compare", page, "--no-split"});
  EXPECT_EQ(outcome.status, 0);
  const bool no_gpu = cuda_unavailable_reason().has_value();
  EXPECT_EQ(outcome.out, page + ": cpu: all bits are equal\n" + (no_gpu ? "" : page + ": cuda: all bits are equal\n"));
  EXPECT_EQ(outcome.err.starts_with("tilefeed: not comparing cuda: "), no_gpu);
  EXPECT_TRUE(failed(run_tool({"compare", page, "absent.png"}), "absent.png: No such file"));
}

TEST(CompareCommand, TakesAPaddedBatch) {
  const Outcome outcome =
      run_tool({"compare", sample("gray.png"), sample("exif-6.png"), "--model", "pixtral", "--padded"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("exif-6.png: cpu: all bits are equal"));
}

TEST(CompareCommand, FailsOnOneWrongBitAndOnAnUnwrittenOutput) {
  const auto flip = [](const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output) {
    run_cpu(plan, images, output);
    output[std::size_t{4} * (2 * 512 + 7)] ^= std::byte{1};
  };
  const std::array<cli::Backend, 3> backends{
      {{"flip", flip}, cli::open_backend({cli::Device::Kind::cpu}), {"idle", [](const Plan&, auto, auto) {}}}};
  const cli::CompareCommand command{.files = {sample("gray.png")}, .model = {.no_split = true}};
  std::ostringstream out;
  EXPECT_THAT([&] { command.run(out, backends); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("2 of 3 outputs differ")));
  EXPECT_THAT(out.str(), AllOf(HasSubstr("flip: 1 value"), HasSubstr("channel 0, y 2, x 7"),
                               HasSubstr("cpu: all bits are equal"), HasSubstr("idle: 786432 values differ")));
}

}  // namespace
}  // namespace tilefeed::test
