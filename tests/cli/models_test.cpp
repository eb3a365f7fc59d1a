// `models`, and the flags that choose a model.
#include "cli/tool.hpp"

namespace tilefeed::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(ModelsCommand, ListsNamesThatModelTakes) {
  std::istringstream lines(run_tool({"models"}).out);
  std::size_t count = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    EXPECT_EQ(run_tool({"plan", "640x480", "--model", line.substr(0, line.find(' '))}).status, 0) << line;
  }
  EXPECT_EQ(count, presets().size() + 1);
}

TEST(ModelsCommand, PrintsAConfigThatModelTakes) {
  const TemporaryFolder folder;
  write_file(folder / "preprocessor_config.json", run_tool({"models", "internvl", "--set", "max_patches=6"}).out);
  for (const std::string& model : {folder / "", folder / "preprocessor_config.json"}) {
    EXPECT_THAT(run_tool({"plan", "640x480", "--model", model}).out,
                AllOf(HasSubstr("1344x896"), HasSubstr("7 tiles")));
  }
}

TEST(SetFlag, TakesJsonOrAWordAndLeavesTheInputs) {
  EXPECT_THAT(run_tool({"plan", "--model", "vit", "--set", "image_processor_type=CLIPImageProcessor", "--set",
                        "size=[30, 40]", "--set", "do_center_crop=false", "640x480"})
                  .out,
              HasSubstr("640x480 -> 40x30"));
  EXPECT_TRUE(failed(run_tool({"plan", "1x1", "--set", "size"}), "--set size: it must be KEY=VALUE"));
  EXPECT_TRUE(failed(run_tool({"plan", "1x1", "--set", "max_pixels=9"}), "\"max_pixels\" is not a setting"));
  EXPECT_TRUE(failed(run_tool({"plan", "1x1", "--model", "square", "--set", "size=32"}), "--set is not for"));
}

}  // namespace
}  // namespace tilefeed::test
