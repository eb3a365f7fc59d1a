#include "bench/gpu/timer.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <stdexcept>

namespace tilefeed::bench {
namespace {

constexpr std::size_t kCallsPerRound = 9;  // Few enough that the driver's launch queue does not fill.
constexpr std::size_t kTimings = 3 * kCallsPerRound;
// Fills keep the device busy while the host queues a round. One takes about 0.1 ms on an H100.
constexpr std::size_t kFillBytes = 256 << 20;
constexpr int kFirstFills = 8;
constexpr int kMostFills = 512;

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "creating an event");
  return Event(event);
}

bool is_pending(const Event& event) {
  if (cudaEventQuery(event.get()) != cudaErrorNotReady) return false;
  cudaGetLastError();  // So that the next launch does not take this for its own error.
  return true;
}

}  // namespace

double median(std::vector<double> timings) {
  std::sort(timings.begin(), timings.end());
  return timings.at(timings.size() / 2);
}

double host_microseconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

std::size_t sets_to_defeat_l2(const Device& device, std::size_t set_bytes) {
  return 1 + (2 * device.l2_bytes() + set_bytes - 1) / set_bytes;
}

double device_microseconds(const Device& device, std::size_t lead_in_turns,
                           const std::function<void(std::size_t turn)>& queue) {
  const DeviceBuffer filled(kFillBytes);
  std::array<Event, kCallsPerRound + 1> marks;
  std::generate(marks.begin(), marks.end(), make_event);
  const auto record = [&](std::size_t i) { check(cudaEventRecord(marks[i].get(), device.stream()), "marking a time"); };

  std::vector<double> timings;
  std::size_t turn = 0;
  for (int fills = kFirstFills; timings.size() < kTimings;) {
    if (fills > kMostFills) throw std::runtime_error("the host cannot get ahead; under a profiler, pass --untimed");
    for (int i = 0; i < fills; ++i) device.poison(filled.span());
    for (std::size_t i = 0; i < lead_in_turns; ++i) queue(turn++);
    record(0);
    bool host_was_ahead = true;
    for (std::size_t i = 0; i < kCallsPerRound; ++i) {
      queue(turn++);
      record(i + 1);
      host_was_ahead = host_was_ahead && is_pending(marks[i]);
    }
    device.wait();
    if (!host_was_ahead) {
      fills *= 2;
      continue;
    }
    for (std::size_t i = 0; i < kCallsPerRound; ++i) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, marks[i].get(), marks[i + 1].get()), "reading a time");
      timings.push_back(1e3 * milliseconds);
    }
  }
  return median(std::move(timings));
}

double copy_microseconds(const Device& device, std::size_t moved_bytes, std::span<const std::byte> noise) {
  constexpr std::size_t kAlignment = 4096;  // An odd address or length could put the driver on a slower path.
  const std::size_t bytes = moved_bytes / 2 / kAlignment * kAlignment;
  const std::size_t sets = sets_to_defeat_l2(device, bytes);
  const DeviceBuffer from(sets * bytes);
  const DeviceBuffer to(sets * bytes);
  device.copy(from.span(), noise);
  for (std::size_t done = noise.size(); done < sets * bytes; done *= 2) {
    device.copy(from.span().subspan(done), from.span().first(done));
  }
  return device_microseconds(device, sets, [&](std::size_t turn) {
    const std::size_t offset = turn % sets * bytes;
    device.copy(to.span().subspan(offset, bytes), from.span().subspan(offset, bytes));
  });
}

}  // namespace tilefeed::bench
