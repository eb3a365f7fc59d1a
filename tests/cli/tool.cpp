#include "cli/tool.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tilefeed::test {

Outcome run_tool(const std::vector<std::string>& arguments, const std::string& script) {
  std::vector<std::string> words{"sh", "-c", script, "sh", TILEFEED_TOOL};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv(words.size() + 1);
  std::transform(words.begin(), words.end(), argv.begin(), [](std::string& word) { return word.data(); });

  const TemporaryFolder folder;
  const std::string out = folder / "out";
  const std::string err = folder / "err";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error = posix_spawnp(&child, "sh", &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (error != 0 || waitpid(child, &status, 0) != child) throw std::runtime_error("cannot run " TILEFEED_TOOL);
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1, .out = read_file(out), .err = read_file(err)};
}

testing::AssertionResult failed(const Outcome& outcome, const std::string& text, int status) {
  return testing::AssertionResult(outcome.status == status && outcome.out.empty() &&
                                  outcome.err.find(text) != std::string::npos)
         << "status " << outcome.status << ", output \"" << outcome.out << "\", message \"" << outcome.err << '"';
}

}  // namespace tilefeed::test
