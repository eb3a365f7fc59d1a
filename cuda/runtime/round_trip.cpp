#include "cuda/runtime/round_trip.hpp"

#include <condition_variable>
#include <mutex>
#include <vector>

#include "cuda/runtime/handles.hpp"

namespace tilefeed::detail {
namespace {

struct Lane {
  Stream stream;
  DeviceBuffer output;  ///< Before the preprocessor, so that it outlives the work that the preprocessor waits for.
  CudaPreprocessor preprocessor;
};

class Lanes {
 public:
  Lanes(int device, int threads) : device_(device), threads_(threads) { free_.reserve(kCount); }

  void run(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output) {
    std::unique_lock lock(mutex_);
    given_back_.wait(lock, [&] { return !free_.empty() || made_ < kCount; });
    if (free_.empty()) {
      free_.push_back(std::make_unique<Lane>(Lane{make_stream(device_), {}, CudaPreprocessor(device_, threads_)}));
      ++made_;
    }
    const auto give_back = [this](Lane* lane) {
      const std::lock_guard again(mutex_);
      free_.emplace_back(lane);
      given_back_.notify_one();
    };
    const std::unique_ptr<Lane, decltype(give_back)> lane(free_.back().release(), give_back);
    free_.pop_back();
    lock.unlock();

    if (lane->output.span().size() < plan.output_bytes()) {
      lane->output = {};
      lane->output = DeviceBuffer(plan.output_bytes(), device_);
    }
    lane->preprocessor.run(plan, images, lane->output.span(), lane->stream.get());
    lane->output.download(output.first(plan.output_bytes()), lane->stream.get());
  }

 private:
  /// One for each stage of a call, and one to spare. More would only take device memory.
  static constexpr int kCount = 4;

  int device_;
  int threads_;
  std::mutex mutex_;
  std::condition_variable given_back_;
  std::vector<std::unique_ptr<Lane>> free_;
  int made_ = 0;
};

}  // namespace

std::shared_ptr<std::byte> make_page_locked(int device, std::size_t bytes) { return make_pinned(device, bytes); }

RoundTrip make_round_trip(int device, int threads) {
  return std::bind_front(&Lanes::run, std::make_shared<Lanes>(device, threads));
}

}  // namespace tilefeed::detail
