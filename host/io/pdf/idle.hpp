#pragma once

#include <pthread.h>

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>

#include "base/system.hpp"

namespace tilefeed::io {

/// The renderers of one kind that wait between two pages, for the whole process. It keeps a bounded number, and ends
/// the one that has waited longest to make room. A Renderer has a `child`.
template <class Renderer>
class Idle {
 public:
  /// Never destroyed, since other threads may outlive `main`. The renderers die with the process.
  static Idle& all() {
    static Idle* const idle = [] {
      const auto unlock = [] { all().mutex_.unlock(); };
      auto* made = new Idle;
      pthread_atfork([] { all().mutex_.lock(); }, unlock, unlock);
      return made;
    }();
    return *idle;
  }

  /// The latest one that `fits`, or nothing.
  template <class Fits>
  std::unique_ptr<Renderer> take(const Fits& fits) {
    const std::lock_guard lock(mutex_);
    waiting_.remove_if([](const auto& each) { return each->child->is_inherited(); });
    const auto found = std::ranges::find_if(waiting_, [&](const auto& each) { return fits(*each); });
    if (found == waiting_.end()) return nullptr;
    std::unique_ptr<Renderer> renderer = std::move(*found);
    waiting_.erase(found);
    return renderer;
  }

  void keep(std::unique_ptr<Renderer> renderer) {
    std::unique_ptr<Renderer> oldest;  // Ends once the lock is released.
    const std::lock_guard lock(mutex_);
    waiting_.push_front(std::move(renderer));
    if (waiting_.size() <= most_) return;
    oldest = std::move(waiting_.back());
    waiting_.pop_back();
  }

 private:
  Idle() = default;

  const std::size_t most_ = std::size_t{2} * detail::usable_cpus() + 4;
  std::mutex mutex_;
  std::list<std::unique_ptr<Renderer>> waiting_;
};

}  // namespace tilefeed::io
