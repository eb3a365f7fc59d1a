#include "program/repack_crew.hpp"

#include <algorithm>
#include <system_error>

#include "base/system.hpp"
#include "program/repack.hpp"

namespace tilefeed::detail {
namespace {

/// Tens of microseconds of copying: long beside taking a lock, and short enough that all threads share one order.
constexpr std::int64_t kTaskPixels = 1 << 16;
/// Less than this is copied sooner than a thread starts.
constexpr std::size_t kBytesPerThread = std::size_t{1} << 20;
/// Eight threads fill a PCIe 5 link, and more would only compete for memory.
constexpr std::size_t kMostThreads = 8;

}  // namespace

RepackCrew::RepackCrew(int threads) {
  const auto help = [this] {
    std::unique_lock lock(mutex_);
    while (true) {
      task_added_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
      if (stopping_) return;
      work(lock);
    }
  };
  helpers_.reserve(threads - 1);
  try {
    while (std::ssize(helpers_) < threads - 1) helpers_.emplace_back(help);
  } catch (const std::system_error&) {  // The threads that did start do the work.
  }
}

RepackCrew::~RepackCrew() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  task_added_.notify_all();
}

void RepackCrew::add(const StridedImage& image, std::int64_t first, std::int64_t count, std::uint8_t* to) {
  {
    const std::scoped_lock lock(mutex_);
    int& unfinished = orders_.emplace_back(0);
    for (std::int64_t done = 0; done < count; done += kTaskPixels, ++unfinished) {
      tasks_.push_back({&image, first + done, std::min(kTaskPixels, count - done),
                        to + done * image.repacked_pixel_bytes(), &unfinished});
    }
  }
  task_added_.notify_all();
}

void RepackCrew::collect() {
  std::unique_lock lock(mutex_);
  while (orders_.front() > 0) {
    if (tasks_.empty()) {
      order_done_.wait(lock);
    } else {
      work(lock);
    }
  }
  orders_.pop_front();
}

void RepackCrew::work(std::unique_lock<std::mutex>& lock) {
  const Task task = tasks_.front();
  tasks_.pop_front();
  lock.unlock();
  repack(*task.image, task.first, task.count, task.to);
  lock.lock();
  if (--*task.unfinished == 0) order_done_.notify_one();
}

int RepackCrew::threads_for(std::size_t bytes, int limit) {
  const auto wanted = static_cast<int>(std::clamp<std::size_t>(bytes / kBytesPerThread, 1, kMostThreads));
  return wanted == 1 ? 1 : std::min(wanted, limit != 0 ? limit : usable_cpus());
}

}  // namespace tilefeed::detail
