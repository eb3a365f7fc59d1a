#include "io/pdf/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <future>
#include <system_error>
#include <thread>

#include "io/interruption.hpp"

namespace tilefeed::io {
namespace {

constexpr std::size_t kMessageBytes = 1 << 16;
constexpr int kPipeBytes = 1 << 20;

/// Numbered above the standard streams even if the host has closed those, so that no redirection overwrites it.
Descriptor above_standard_streams(int descriptor) {
  return Descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

struct Launch {
  std::vector<char*> arguments;
  std::array<int, 3> streams{};
  pid_t parent = 0;
};

/// Runs between `vfork` and `exec`, in the parent's memory, and so makes only system calls. Returns if it fails.
void become(const Launch& launch) {
  // In a group of its own, the program does not get the terminal's Ctrl-C. Its parent decides what that ends.
  if (setpgid(0, 0) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != launch.parent) return;
  for (int stream = 0; stream < 3; ++stream) {
    if (dup2(launch.streams[stream], stream) < 0) return;
  }
  const struct sigaction by_default {};
  for (int number = 1; number < NSIG; ++number) sigaction(number, &by_default, nullptr);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(launch.arguments[0], launch.arguments.data());
}

struct Started {
  pid_t process = 0;
  int error = 0;
};

/// `posix_spawn` cannot ask for a signal at the parent's death, and `fork` would copy a large host's page tables.
[[gnu::noinline]] Started spawn(const Launch& launch) {
  volatile int error = 0;
  // NOLINTBEGIN(clang-analyzer-*fork, bugprone-unsafe-functions)
  const pid_t process = vfork();
  if (process == 0) {
    become(launch);
    error = errno;
    _exit(127);
  }
  // NOLINTEND(clang-analyzer-*fork, bugprone-unsafe-functions)
  return {process, process < 0 ? errno : error};
}

/// Linux kills the program when the *thread* that started it ends. So each has a thread that lasts as long as it does.
Started spawn_on_own_thread(const Launch& launch) {
  std::promise<Started> promise;
  std::future<Started> result = promise.get_future();
  const auto keep = [&launch](std::promise<Started> told) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);  // No handler of the host may run in the child.
    const Started started = spawn(launch);
    told.set_value(started);
    siginfo_t ending{};
    if (started.process > 0) waitid(P_PID, started.process, &ending, WEXITED | WNOWAIT);
  };
  try {
    std::thread(keep, std::move(promise)).detach();
  } catch (const std::system_error& error) {
    return {.error = error.code().value()};
  }
  return result.get();
}

}  // namespace

std::unique_ptr<Child> Child::start(std::vector<std::string> arguments, int input) {
  std::unique_ptr<Child> child(new Child);
  child->name_ = std::filesystem::path(arguments[0]).filename();
  child->owner_ = getpid();
  child->messages_ = above_standard_streams(fixed_anonymous_file(kMessageBytes).get());
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_decode_errno();
  child->output_ = Descriptor(ends[0]);
  const Descriptor output = above_standard_streams(Descriptor(ends[1]).get());
  fcntl(ends[0], F_SETPIPE_SZ, kPipeBytes);  // If this is refused, reading is only slower.
  const Descriptor own_input = above_standard_streams(input);

  Launch launch{.streams = {own_input.get(), output.get(), child->messages_.get()}, .parent = child->owner_};
  for (std::string& argument : arguments) launch.arguments.push_back(argument.data());
  launch.arguments.push_back(nullptr);
  const auto [process, error] = spawn_on_own_thread(launch);
  child->process_ = std::max(process, 0);
  if (error == ENOENT) return nullptr;
  if (error != 0)
    throw DecodeError(fmt::format("cannot run {}: {}", arguments[0], std::generic_category().message(error)));
  return child;
}

bool Child::is_running() {
  if (process_ != 0 && (is_inherited() || waitpid(process_, nullptr, WNOHANG) != 0)) process_ = 0;
  return process_ != 0;
}

void Child::end() {
  if (!is_running()) return;  // The number of a process that has ended may be another's by now.
  kill(-process_, SIGKILL);
  wait();
}

bool Child::is_inherited() const { return getpid() != owner_; }

std::size_t Child::read(std::span<char> target, double seconds) const {
  using namespace std::chrono_literals;
  // No wait counts for more than a tick, so a job that is suspended and resumed does not time out.
  std::chrono::duration<double> waited{};
  std::size_t done = 0;
  while (done < target.size()) {
    pollfd wanted{.fd = output_.get(), .events = POLLIN};
    const auto before = std::chrono::steady_clock::now();
    if (poll(&wanted, 1, Interruptible::kTick.count()) <= 0) {
      Interruptible::check();
      waited +=
          std::min<std::chrono::duration<double>>(std::chrono::steady_clock::now() - before, Interruptible::kTick);
      if (waited.count() < seconds) continue;
      throw DecodeError(fmt::format("{} did not finish within the time limit of {} seconds", name_, seconds));
    }
    const ssize_t count = TEMP_FAILURE_RETRY(::read(output_.get(), &target[done], target.size() - done));
    if (count < 0) throw_decode_errno();
    if (count == 0) break;
    done += count;
    // A page comes in thousands of small writes. Waking for each would cost both sides more than the copy.
    if (count < kPipeBytes / 4 && target.size() - done > kPipeBytes / 4) std::this_thread::sleep_for(100us);
  }
  return done;
}

std::string Child::messages() const {
  const off_t written = lseek(messages_.get(), 0, SEEK_CUR);  // The program shares the position.
  return std::string(Source(messages_).view(0, written));
}

Child::Ending Child::wait() {
  // If the host ignores SIGCHLD this still waits, but gets no status. The output then has to tell.
  int status = 0;
  if (process_ != 0) TEMP_FAILURE_RETRY(waitpid(process_, &status, 0));
  process_ = 0;
  return {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
}

}  // namespace tilefeed::io
