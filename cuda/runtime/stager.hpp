// Takes one call's pageable pixels through the pinned ring. Threads pack the next parts while earlier ones are sent.
#pragma once

#include <deque>
#include <vector>

#include "cuda/runtime/pinned_ring.hpp"
#include "program/repack_crew.hpp"

namespace tilefeed::detail {

class Stager {
 public:
  /// `sources` are repacked in order, on `threads` threads at most. 0 means all CPUs.
  Stager(PinnedRing& ring, std::vector<StridedImage> sources, int threads);
  Stager(const Stager&) = delete;
  Stager& operator=(const Stager&) = delete;
  ~Stager() { ring_.cancel(); }

  /// Queues the copy of the next source, repacked, to `to`. The source's own memory is free on return.
  void send_next(std::byte* to, cudaStream_t stream);

 private:
  /// Hands the crew as many parts as the ring has room for.
  void order_parts();

  PinnedRing& ring_;
  std::vector<StridedImage> sources_;
  std::size_t sent_sources_ = 0;
  std::size_t ordered_sources_ = 0;
  std::int64_t ordered_pixels_ = 0;          ///< Of the first source that is not wholly ordered.
  std::deque<std::span<std::byte>> unsent_;  ///< Oldest first.
  RepackCrew crew_;
};

}  // namespace tilefeed::detail
