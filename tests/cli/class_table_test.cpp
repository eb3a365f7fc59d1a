#include <fstream>
#include <sstream>

#include "cli/tool.hpp"

namespace tilefeed::test {
namespace {

TEST(ClassTable, TheDocsHoldWhatTheCommandPrints) {
  std::ostringstream docs;
  docs << std::ifstream(TILEFEED_MODELS_PAGE).rdbuf();
  const Outcome outcome = run_tool({"models", "--classes"});
  ASSERT_THAT(outcome.out, testing::HasSubstr("| `Gemma3` | `gemma3` |"));
  EXPECT_TRUE(docs.str().find("\n\n" + outcome.out + "\n") != std::string::npos)
      << "Replace the table in docs/models.md with the output of `tilefeed models --classes`.";
}

}  // namespace
}  // namespace tilefeed::test
