// Lets a long wait, for a renderer or for a pool, end early: on Ctrl-C in Python, or when its result is no longer
// wanted.
#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <utility>

namespace tilefeed::io {

/// Ends the work of a thread whose owner is being destroyed. It reaches no user.
struct Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("cancelled") {}
};

/// While it lives, the waits of this thread call `check` once a tick. That ends the wait by throwing.
class Interruptible {
 public:
  static constexpr std::chrono::milliseconds kTick{50};

  explicit Interruptible(std::function<void()> check)
      : check_(std::move(check)), outer_(std::exchange(current(), this)) {}
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible() { current() = outer_; }

  /// For the one who waits.
  static void check() {
    if (current() != nullptr) current()->check_();
  }

 private:
  static Interruptible*& current() {
    thread_local Interruptible* innermost = nullptr;
    return innermost;
  }

  std::function<void()> check_;
  Interruptible* outer_;
};

}  // namespace tilefeed::io
