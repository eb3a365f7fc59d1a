#include "cuda/runtime/stager.hpp"

namespace tilefeed::detail {
namespace {

std::size_t total_bytes(std::span<const StridedImage> sources) {
  std::size_t bytes = 0;
  for (const StridedImage& source : sources) bytes += source.repacked_bytes();
  return bytes;
}

}  // namespace

Stager::Stager(PinnedRing& ring, std::vector<StridedImage> sources, int threads)
    : ring_(ring), sources_(std::move(sources)), crew_(RepackCrew::threads_for(total_bytes(sources_), threads)) {}

void Stager::order_parts() {
  while (ordered_sources_ < sources_.size()) {
    const StridedImage& source = sources_[ordered_sources_];
    const std::size_t pixel_bytes = source.repacked_pixel_bytes();
    const std::size_t bytes_left = source.repacked_bytes() - ordered_pixels_ * pixel_bytes;
    const std::span<std::byte> part = ring_.take(bytes_left, pixel_bytes);
    if (part.empty()) return;
    const auto pixels = static_cast<std::int64_t>(part.size() / pixel_bytes);
    crew_.add(source, ordered_pixels_, pixels, reinterpret_cast<std::uint8_t*>(part.data()));
    unsent_.push_back(part);
    ordered_pixels_ += pixels;
    if (part.size() == bytes_left) {
      ++ordered_sources_;
      ordered_pixels_ = 0;
    }
  }
}

void Stager::send_next(std::byte* to, cudaStream_t stream) {
  const std::size_t bytes = sources_.at(sent_sources_++).repacked_bytes();
  for (std::size_t sent = 0; sent < bytes;) {
    order_parts();
    crew_.collect();
    ring_.send(unsent_.front(), to + sent, stream);
    sent += unsent_.front().size();
    unsent_.pop_front();
  }
}

}  // namespace tilefeed::detail
