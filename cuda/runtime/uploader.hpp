// Brings host images to the GPU on a stream of its own, so that one chunk's copy overlaps the kernels of the one
// before.
#pragma once

#include <array>
#include <optional>

#include "cuda/runtime/stager.hpp"
#include "cuda/runtime/stream_memory.hpp"
#include "cuda/schedule/launches.hpp"
#include "cuda/schedule/transfers.hpp"

namespace tilefeed::detail {

/// A call goes `begin`, then `upload_chunk` and `release_chunk` for each chunk, then `end` or, after an error, `abort`.
/// Every call needs a DeviceGuard, and so does the destructor, which needs all work to be done.
class Uploader {
 public:
  /// The most that a chunk of several images uploads. The last chunk's kernels overlap no copy, so this is small.
  static constexpr std::size_t kChunkBytes = std::size_t{16} << 20;

  explicit Uploader(int device);
  ~Uploader();

  /// `threads` is the most that pack pixels. 0 means all CPUs.
  void begin(const Workload& workload, std::span<const StridedImage> images, int threads);
  /// Empty for an image that is on the device already, or that has no work.
  [[nodiscard]] const ImageUpload& upload_of(std::size_t image) const { return uploads_[image]; }
  /// Uploads the host images among [first, end), and makes `stream` wait for that.
  void upload_chunk(std::size_t first, std::size_t end, cudaStream_t stream);
  /// Where an image of the latest chunk lies on the device.
  [[nodiscard]] PixelLayout pixels_of(std::size_t image) const { return layout_of(uploads_[image].on_device); }
  /// The chunk's device memory may be reused once `stream` has passed this point.
  void release_chunk(cudaStream_t stream);
  /// Returns when every `Memory::host` image has been read.
  void end();
  /// Returns when nothing reads any image.
  void abort(cudaStream_t stream) noexcept;

 private:
  /// Device memory for one chunk's pixels.
  struct Slot {
    GrowingBuffer pixels;
    Event released;
  };

  void copy_in_place(const StridedImage& rows, std::byte* to);

  Stream stream_;
  StreamAllocator allocator_;
  PinnedRing ring_;
  Event uploaded_;
  std::array<Slot, 4> slots_;  ///< The copies run this many chunks ahead of a busy stream.
  std::size_t next_slot_ = 0;

  // Of the current call.
  std::vector<ImageUpload> uploads_;
  std::optional<Stager> stager_;
  bool must_wait_ = false;  ///< The GPU reads an image in place that the caller may change once the call returns.
  bool chunk_is_held_ = false;
};

}  // namespace tilefeed::detail
