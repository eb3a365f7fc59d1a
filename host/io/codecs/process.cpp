#include "io/codecs/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "tilefeed/decode.hpp"

namespace tilefeed::io {
namespace {

struct SpawnSettings {
  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};

  SpawnSettings() {
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    // A worker thread may block signals, and Ctrl-C must still end its child.
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
  }

  void redirect(int from, int to) {
    if (posix_spawn_file_actions_adddup2(&actions, from, to) != 0) throw std::bad_alloc();
  }
};

/// Numbered above the standard streams even if the host has closed those, so that no redirection overwrites it.
Descriptor capture_file() { return Descriptor(fcntl(anonymous_file().get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1)); }

}  // namespace

std::optional<Finished> run_process(std::vector<std::string> arguments, int input_descriptor) {
  Finished finished{.output = capture_file(), .errors = capture_file()};
  SpawnSettings settings;
  settings.redirect(input_descriptor, STDIN_FILENO);
  settings.redirect(finished.output.get(), STDOUT_FILENO);
  settings.redirect(finished.errors.get(), STDERR_FILENO);
  std::vector<char*> pointers;
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);

  pid_t child = 0;
  const int error =
      posix_spawnp(&child, pointers[0], &settings.actions, &settings.attributes, pointers.data(), environ);
  if (error == ENOENT) return std::nullopt;
  if (error != 0) {
    throw DecodeError(fmt::format("cannot run {}: {}", arguments[0], std::generic_category().message(error)));
  }
  // If the host ignores SIGCHLD this still waits, but gets no status. The output then has to tell.
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  finished.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  finished.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return finished;
}

}  // namespace tilefeed::io
