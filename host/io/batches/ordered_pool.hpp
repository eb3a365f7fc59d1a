#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace tilefeed::io {

struct PoolLimits {
  int threads = 1;
  /// Both count the items that are started but not yet taken. One item may always start.
  std::size_t items = 256;
  std::size_t bytes = std::size_t{1} << 30;
};

/// Works on items 0 to `count - 1` on threads of its own, a bounded way ahead of a consumer that takes them in order.
template <class Result>
class OrderedPool {
 public:
  /// `thread` is below `PoolLimits::threads`, for state that a thread reuses.
  using Work = std::function<Result(std::size_t item, int thread)>;
  using Bytes = std::function<std::size_t(std::size_t item)>;

  OrderedPool(std::size_t count, const PoolLimits& limits, Work work, Bytes bytes = {})
      : count_(count), limits_(limits), work_(std::move(work)), bytes_(std::move(bytes)) {
    const std::size_t threads = std::min({static_cast<std::size_t>(limits.threads), limits.items, count});
    try {
      while (threads_.size() < threads) threads_.emplace_back(&OrderedPool::serve, this, threads_.size());
    } catch (const std::system_error&) {  // A thread that the system refuses leaves its items to the others.
      if (threads_.empty()) throw;
    }
  }
  OrderedPool(const OrderedPool&) = delete;
  OrderedPool& operator=(const OrderedPool&) = delete;

  /// Waits for the items under way, and starts no more.
  ~OrderedPool() {
    {
      const std::lock_guard lock(mutex_);
      count_ = started_;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  /// The next item's result, or its exception. Call it `count` times at most, from one thread at a time.
  Result take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !results_.empty(); });
    std::future<Result> result = std::move(results_.front());
    lock.unlock();
    result.wait();
    lock.lock();
    bytes_ahead_ -= bytes_of(started_ - results_.size());
    results_.pop_front();
    lock.unlock();
    changed_.notify_all();
    return result.get();
  }

 private:
  [[nodiscard]] std::size_t bytes_of(std::size_t item) const { return bytes_ ? bytes_(item) : 0; }

  [[nodiscard]] bool has_room() const {
    return results_.empty() || (results_.size() < limits_.items && bytes_ahead_ + bytes_of(started_) <= limits_.bytes);
  }

  void serve(int thread) {
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return started_ == count_ || has_room(); });
      if (started_ == count_) return;
      const std::size_t item = started_++;
      bytes_ahead_ += bytes_of(item);
      std::packaged_task<Result()> task([&] { return work_(item, thread); });
      results_.push_back(task.get_future());
      lock.unlock();
      changed_.notify_all();
      task();
    }
  }

  std::size_t count_;
  const PoolLimits limits_;
  const Work work_;
  const Bytes bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t started_ = 0;
  std::size_t bytes_ahead_ = 0;
  std::deque<std::future<Result>> results_;  ///< One for each item that is started but not yet taken.
  std::vector<std::thread> threads_;
};

}  // namespace tilefeed::io
