#include "io/temporary_name.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <random>

namespace tilefeed::io {
namespace {

constexpr std::array kEndingSignals{SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU};

std::atomic_flag list_is_locked;
TemporaryName* list_head = nullptr;

sigset_t ending_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : kEndingSignals) sigaddset(&signals, number);
  return signals;
}

/// A spin lock, because a signal handler may not take a mutex.
void lock_list() {
  while (list_is_locked.test_and_set(std::memory_order_acquire)) poll(nullptr, 0, 1);
}

/// Keeps the handler off this thread, where it would wait for the lock for ever.
class ListLock {
 public:
  ListLock() {
    const sigset_t signals = ending_signals();
    pthread_sigmask(SIG_BLOCK, &signals, &earlier_);
    lock_list();
  }
  ListLock(const ListLock&) = delete;
  ListLock& operator=(const ListLock&) = delete;
  ~ListLock() {
    list_is_locked.clear(std::memory_order_release);
    pthread_sigmask(SIG_SETMASK, &earlier_, nullptr);
  }

 private:
  sigset_t earlier_{};
};

}  // namespace

void remove_temporaries_on_signals() {
  struct sigaction action {};
  action.sa_handler = TemporaryName::on_signal;
  action.sa_mask = ending_signals();
  for (const int number : kEndingSignals) {
    struct sigaction earlier {};
    if (sigaction(number, nullptr, &earlier) == 0 && earlier.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
  }
}

void TemporaryName::on_signal(int number) {
  lock_list();  // The lock is never released, so that no thread makes another file.
  for (const TemporaryName* name = list_head; name != nullptr; name = name->next_) unlink(name->c_str());
  // Dying of the signal tells a shell to stop its script too.
  static_cast<void>(std::signal(number, SIG_DFL));
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  static_cast<void>(std::raise(number));
  _exit(128 + number);  // Reached only in a container's first process, which the signal does not kill.
}

TemporaryName::TemporaryName(const std::filesystem::path& folder, const std::function<void(const char*)>& create) {
  std::random_device random;
  path_ = folder / fmt::format(".tilefeed-{:08x}{:08x}.tmp", random(), random());
  const ListLock lock;
  create(c_str());
  next_ = list_head;
  list_head = this;
}

TemporaryName::~TemporaryName() {
  unlink(c_str());
  const ListLock lock;
  TemporaryName** link = &list_head;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
}

}  // namespace tilefeed::io
