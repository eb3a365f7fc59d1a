#include "gpu.hpp"

#include "cuda/runtime/handles.hpp"
#include "cuda/runtime/prepared_plan.hpp"

namespace tilefeed::python {
namespace {

struct FreeOnStream {
  cudaStream_t stream;
  void operator()(void* memory) const noexcept { cudaFreeAsync(memory, stream); }
};

}  // namespace

void Gpu::run(const Plan& plan, std::span<const StridedImage> images, std::span<std::byte> output,
              CUstream_st* stream) {
  Views sources(images);
  const detail::DeviceGuard guard(device_);
  detail::refuse_capture(stream, "tilefeed");
  std::vector<std::unique_ptr<void, FreeOnStream>> copies;
  for (const std::size_t i : sources.left_to_repack) {
    detail::check_on_device(images[i].data, device_, "an image");
    void* memory = nullptr;
    const std::size_t bytes = images[i].repacked_bytes();
    detail::check_allocation(cudaMallocAsync(&memory, bytes, stream), bytes, "repacked pixels");
    copies.emplace_back(memory, FreeOnStream{stream});
    launch_repack(images[i], static_cast<std::uint8_t*>(memory), stream);
    sources.views[i] = images[i].repacked_view(static_cast<std::uint8_t*>(memory));
  }
  const std::scoped_lock lock(mutex_);
  preprocessor_.run(plan, sources.views, output, stream);
}

void Gpu::wait(CUstream_st* stream) const {
  const detail::DeviceGuard guard(device_);
  detail::check(cudaStreamSynchronize(stream), "waiting for the GPU");
}

}  // namespace tilefeed::python
