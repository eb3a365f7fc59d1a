#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bench/pages.hpp"

namespace tilefeed::bench {

/// Anonymous memory that nothing has touched yet, as a large `malloc` gives.
class Mapping {
 public:
  /// With `huge`, it asks for huge pages, as numpy does. A `shared` mapping stays shared across `fork`.
  explicit Mapping(std::size_t bytes, bool huge = true, bool shared = false);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] std::span<std::byte> span() const { return bytes_; }
  /// Fills it with bytes that are NaN in every float type.
  void poison() const;

 private:
  std::span<std::byte> bytes_;
};

/// What to run. Jobs of one name are equal.
struct JobSpec {
  std::string name;
  Workload workload;
  PlanOptions options{DType::f32, Layout::chw};
  std::size_t copies = 1;            ///< How often the batch goes round the workload's sizes.
  std::vector<std::uint8_t> pixels;  ///< Empty for noise.
};

/// A batch with each page in a buffer of its own, and the reference's output for it.
class Job {
 public:
  explicit Job(const JobSpec& spec);

  [[nodiscard]] std::size_t output_bytes() const { return plan_.output_bytes(); }
  [[nodiscard]] std::uint64_t expected_checksum() const { return checksum(expected_); }

  /// Plans the batch and runs it, as a caller with new pages does.
  void run(std::span<std::byte> output, int threads) const;
  /// @throws std::runtime_error unless every bit of `output` is the reference's.
  void check(std::span<const std::byte> output) const;

 private:
  JobSpec spec_;
  std::vector<Size> sizes_;
  Plan plan_;
  std::vector<std::vector<std::uint8_t>> pixels_;
  std::vector<ImageView> views_;
  std::vector<std::byte> expected_;  ///< For one round of the sizes.
};

/// The most that resident memory grows during one call, in a child process. Tables that this process has cached are
/// not counted, so this is best called first.
std::size_t peak_extra_bytes(const Job& job, int threads);

}  // namespace tilefeed::bench
