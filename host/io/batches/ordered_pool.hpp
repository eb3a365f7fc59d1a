#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <limits>
#include <mutex>
#include <thread>
#include <vector>

#include "io/interruption.hpp"

namespace tilefeed::io {

/// Does jobs on threads of its own, ahead of one consumer that adds them and takes their results in the same order.
template <class Result>
class OrderedPool {
 public:
  struct Job {
    std::function<Result()> work;
    std::size_t bytes = 0;  ///< What it may hold from its start until its result is taken.
  };

  /// A job starts only if the jobs that are started and not taken stay within `most_bytes`, or if there is none.
  explicit OrderedPool(int threads, std::size_t most_bytes = std::numeric_limits<std::size_t>::max())
      : most_threads_(threads), most_bytes_(most_bytes) {}
  OrderedPool(const OrderedPool&) = delete;
  OrderedPool& operator=(const OrderedPool&) = delete;

  /// Starts no more jobs, interrupts those under way, and waits for them.
  ~OrderedPool() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void add(Job job) { add_run({std::move(job)}); }

  /// One thread does all of these, one after another.
  void add_run(std::vector<Job> jobs) {
    Run run;
    for (Job& job : jobs) {
      run.bytes += job.bytes;
      results_.push_back({run.tasks.emplace_back(std::move(job.work)).get_future(), job.bytes});
    }
    {
      const std::lock_guard lock(mutex_);
      waiting_.push_back(std::move(run));
    }
    changed_.notify_one();
    try {
      if (threads_.size() < most_threads_) threads_.emplace_back(&OrderedPool::serve, this);
    } catch (const std::system_error&) {  // A thread that the system refuses leaves its jobs to the others.
      if (threads_.empty()) throw;
    }
  }

  /// How many jobs are added and not taken.
  [[nodiscard]] std::size_t size() const { return results_.size(); }

  /// The oldest job's result, or its exception. The wait is `Interruptible`.
  Result take() {
    while (results_.front().result.wait_for(Interruptible::kTick) != std::future_status::ready) Interruptible::check();
    Promised oldest = std::move(results_.front());
    results_.pop_front();
    if (oldest.bytes != 0) {
      const std::lock_guard lock(mutex_);
      bytes_held_ -= oldest.bytes;
      if (!waiting_.empty()) changed_.notify_all();
    }
    return oldest.result.get();
  }

 private:
  struct Run {
    std::vector<std::packaged_task<Result()>> tasks;
    std::size_t bytes = 0;
  };
  struct Promised {
    std::future<Result> result;
    std::size_t bytes = 0;
  };

  [[nodiscard]] bool may_start() const {
    return !waiting_.empty() && (bytes_held_ == 0 || bytes_held_ + waiting_.front().bytes <= most_bytes_);
  }

  void serve() {
    const Interruptible until_stopped([this] {
      if (stopping_) throw Cancelled();
    });
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return stopping_ || may_start(); });
      if (stopping_) return;
      Run run = std::move(waiting_.front());
      waiting_.pop_front();
      bytes_held_ += run.bytes;
      lock.unlock();
      for (std::packaged_task<Result()>& task : run.tasks) {
        if (!stopping_) std::exchange(task, {})();
      }
    }
  }

  const std::size_t most_threads_;
  const std::size_t most_bytes_;
  std::deque<Promised> results_;  ///< Only the consumer touches these two.
  std::vector<std::thread> threads_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Run> waiting_;
  std::size_t bytes_held_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace tilefeed::io
