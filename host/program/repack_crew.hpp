// Threads that repack host pixels side by side, for the length of one call.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "program/strided.hpp"

namespace tilefeed::detail {

/// One thread, the owner, adds orders and collects them oldest first. It works too while it waits for one.
class RepackCrew {
 public:
  /// `threads` counts the owner. A thread that the system refuses leaves its share to the others.
  explicit RepackCrew(int threads);
  /// Drops the work that has not begun, and waits for the rest.
  ~RepackCrew();

  /// Orders a `repack` with these arguments. `image` must stay valid until the order has been collected.
  void add(const StridedImage& image, std::int64_t first, std::int64_t count, std::uint8_t* to);
  /// Returns when the oldest order is done, and forgets it.
  void collect();

  /// How many threads `bytes` of output repay, given that at most `limit` may run. A `limit` of 0 means all CPUs.
  static int threads_for(std::size_t bytes, int limit);

 private:
  struct Task {
    const StridedImage* image;
    std::int64_t first;
    std::int64_t count;
    std::uint8_t* to;
    int* unfinished;  ///< The counter of its order.
  };

  /// Does the next task, and lets go of the lock meanwhile.
  void work(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable task_added_;
  std::condition_variable order_done_;
  std::deque<Task> tasks_;
  std::deque<int> orders_;  ///< How many tasks of each are unfinished.
  bool stopping_ = false;
  std::vector<std::jthread> helpers_;  ///< Last, so that they end before the rest is destroyed.
};

}  // namespace tilefeed::detail
