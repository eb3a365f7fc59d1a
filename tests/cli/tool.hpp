// Runs the real `tilefeed` binary.
#pragma once

#include "io/files.hpp"
#include "support/support.hpp"

namespace tilefeed::test {

struct Outcome {
  int status = 0;  ///< -1 if a signal ended it.
  std::string out;
  std::string err;
};

/// `script` is a shell script, in which "$@" is the tool with its `arguments`.
Outcome run_tool(const std::vector<std::string>& arguments, const std::string& script = "exec \"$@\"");

/// The tool exited with `status`, printed nothing on standard output, and has `text` in its message.
testing::AssertionResult failed(const Outcome& outcome, const std::string& text, int status = 1);

}  // namespace tilefeed::test
