#include "cuda/runtime/uploader.hpp"

#include <algorithm>
#include <utility>

namespace tilefeed::detail {
namespace {

constexpr std::size_t kRingSlots = 16;

/// Both ends are asked about, since a caller may have registered only part of an array.
bool is_pinned(const StridedImage& image) {
  const std::optional<ImageView> view = direct_view(image);
  if (!view || location_of(view->data).type != cudaMemoryTypeHost) return false;
  const std::int64_t bytes = 2 * view->plane_stride_bytes + (image.size.height - 1) * view->row_stride_bytes +
                             image.size.width * image.pixel_stride;
  return location_of(view->data + bytes - 1).type == cudaMemoryTypeHost;
}

}  // namespace

Uploader::Uploader(int device)
    : stream_(make_stream(device)), allocator_(device), ring_(device, kRingSlots), uploaded_(make_event(device)) {
  allocator_.use_stream(stream_.get());
  for (Slot& slot : slots_) slot.released = make_event(device);
}

Uploader::~Uploader() {
  for (Slot& slot : slots_) slot.pixels = {};
  cudaStreamSynchronize(stream_.get());  // The pool gives its memory back only once the frees are done.
}

void Uploader::begin(const Workload& workload, std::span<const StridedImage> images, int threads) {
  uploads_.assign(images.size(), {});
  must_wait_ = false;
  next_slot_ = 0;  // The same batch then meets the same slots, which are large enough already.
  std::vector<StridedImage> staged;
  for (std::size_t i = 0; i < images.size(); ++i) {
    const std::span<const Work> work = std::ranges::equal_range(workload.work, static_cast<int>(i), {}, &Work::source);
    if (images[i].memory == Memory::device || work.empty()) continue;
    const ImageUpload& upload = uploads_[i] = plan_upload(images[i], work, is_pinned(images[i]));
    if (upload.in_place) {
      must_wait_ = must_wait_ || images[i].memory == Memory::host;
    } else {
      for (const Transfer& transfer : upload.transfers) staged.push_back(transfer.rows);
    }
  }
  if (!staged.empty()) stager_.emplace(ring_, std::move(staged), threads);
}

void Uploader::upload_chunk(std::size_t first, std::size_t end, cudaStream_t stream) {
  const std::span chunk = std::span(uploads_).subspan(first, end - first);
  std::size_t bytes = 0;
  for (const ImageUpload& upload : chunk) bytes += upload.device_bytes;
  if (bytes == 0) return;
  Slot& slot = slots_[next_slot_];
  check(cudaStreamWaitEvent(stream_.get(), slot.released.get(), 0), "ordering an upload after its buffer's use");
  std::byte* to = slot.pixels.reserve(bytes, allocator_, "uploaded pixels");
  chunk_is_held_ = true;

  for (ImageUpload& upload : chunk) {
    for (const Transfer& transfer : upload.transfers) {
      if (upload.in_place) {
        copy_in_place(transfer.rows, to + transfer.offset_bytes);
      } else {
        stager_->send_next(to + transfer.offset_bytes, stream_.get());
      }
    }
    upload.on_device.data = reinterpret_cast<const std::uint8_t*>(to);
    to += upload.device_bytes;
  }
  check(cudaEventRecord(uploaded_.get(), stream_.get()), "marking an upload");
  check(cudaStreamWaitEvent(stream, uploaded_.get(), 0), "ordering the stream after an upload");
}

void Uploader::copy_in_place(const StridedImage& rows, std::byte* to) {
  const std::int64_t row_bytes = rows.size.width * rows.pixel_stride;
  check(rows.row_stride == row_bytes
            ? cudaMemcpyAsync(to, rows.data, row_bytes * rows.size.height, cudaMemcpyHostToDevice, stream_.get())
            : cudaMemcpy2DAsync(to, row_bytes, rows.data, rows.row_stride, row_bytes, rows.size.height,
                                cudaMemcpyHostToDevice, stream_.get()),
        "uploading to the GPU");
}

void Uploader::release_chunk(cudaStream_t stream) {
  if (!std::exchange(chunk_is_held_, false)) return;
  check(cudaEventRecord(slots_[next_slot_].released.get(), stream), "marking the end of an upload's use");
  next_slot_ = (next_slot_ + 1) % slots_.size();
}

void Uploader::end() {
  stager_.reset();
  if (must_wait_) check(cudaEventSynchronize(uploaded_.get()), "waiting for an upload");
}

void Uploader::abort(cudaStream_t stream) noexcept {
  stager_.reset();
  if (std::exchange(chunk_is_held_, false)) cudaEventRecord(slots_[next_slot_].released.get(), stream);
  cudaStreamSynchronize(stream_.get());
}

}  // namespace tilefeed::detail
