#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bench/gpu/device.hpp"
#include "bench/pages.hpp"

namespace tilefeed::bench {

/// One page of noise, and what the CPU makes of it.
struct CheckedPage {
  Plan plan;
  std::vector<std::uint8_t> pixels;
  DeviceBuffer device_pixels;
  DeviceBuffer expected;
  std::uint64_t expected_checksum = 0;
};

/// A checked page for each of the workload's sizes.
std::vector<CheckedPage> checked_pages(const Device& device, const Workload& workload, const PlanOptions& options);

/// A batch's pages, each in a buffer of its own.
template <class Buffer>
struct Inputs {
  std::vector<Buffer> buffers;
  std::vector<ImageView> views;
};

/// A batch of a workload. Pages of one size hold the same pixels, so one run of the CPU checks them all.
class Batch {
 public:
  /// `pages` comes from `checked_pages` for the same workload and options, and must outlive the batch.
  Batch(const Device& device, const Workload& workload, const PlanOptions& options, std::span<const CheckedPage> pages,
        std::size_t count);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] std::size_t count() const { return plan_.images().size(); }
  [[nodiscard]] std::size_t input_bytes() const;
  [[nodiscard]] const CheckedPage& page(std::size_t i) const { return pages_[i % pages_.size()]; }

  /// Each of these functions allocates new buffers.
  [[nodiscard]] Inputs<DeviceBuffer> device_inputs() const;
  [[nodiscard]] Inputs<std::vector<std::uint8_t>> host_inputs() const;
  [[nodiscard]] DeviceBuffer poisoned_output() const;

  /// Waits for the stream.
  /// @throws std::runtime_error unless every bit of `output` is the CPU's.
  void check_output(std::span<const std::byte> output) const;

 private:
  const Device& device_;
  PixelFormat format_;
  std::span<const CheckedPage> pages_;
  Plan plan_;
};

}  // namespace tilefeed::bench
