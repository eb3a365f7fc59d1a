// Device copies of test images, and outputs between guard bytes.
#pragma once

#include <algorithm>
#include <atomic>
#include <thread>

#include "cuda/runtime/engine.hpp"
#include "support/support.hpp"

namespace tilefeed::test {

class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    if (const auto reason = cuda_unavailable_reason()) GTEST_SKIP() << *reason;
  }
};

inline DeviceBuffer uploaded(std::span<const std::byte> bytes) {
  DeviceBuffer buffer(bytes.size());
  buffer.upload(bytes);
  return buffer;
}

/// Each allocation ends with its image's last byte, so that a sanitizer sees any read past it.
struct DeviceImages {
  explicit DeviceImages(const std::vector<Image>& images) {
    for (const Image& image : images) {
      const auto* bytes = buffers.emplace_back(uploaded(std::as_bytes(std::span(image.bytes)))).span().data();
      ImageView& view = views.emplace_back(image.layout);
      view.data = reinterpret_cast<const std::uint8_t*>(bytes) + image.offset;
      view.memory = Memory::device;
    }
  }

  std::vector<DeviceBuffer> buffers;
  std::vector<ImageView> views;
};

class GuardedOutput {
 public:
  /// `skew_elements` misaligns it.
  explicit GuardedOutput(const Plan& plan, int skew_elements = 0)
      : bytes_(plan.output_bytes()), before_(kGuardBytes + skew_elements * element_bytes(plan.dtype())) {
    buffer_ = uploaded(Bytes(before_ + bytes_ + kGuardBytes, kPoison));
  }

  [[nodiscard]] std::span<std::byte> span() const { return buffer_.span().subspan(before_, bytes_); }

  /// Fails the test if a guard byte has changed.
  [[nodiscard]] Bytes download(cudaStream_t stream = nullptr) const {
    Bytes all(buffer_.span().size());
    buffer_.download(all, stream);
    const auto first = all.begin() + static_cast<std::ptrdiff_t>(before_);
    const auto last = all.end() - kGuardBytes;
    EXPECT_EQ(std::count(all.begin(), first, kPoison) + std::count(last, all.end(), kPoison), before_ + kGuardBytes)
        << "bytes around the output were written";
    return {first, last};
  }

  [[nodiscard]] bool untouched() const { return download() == Bytes(bytes_, kPoison); }

 private:
  static constexpr std::size_t kGuardBytes = 1024;
  static constexpr std::byte kPoison{0xa5};
  std::size_t bytes_;
  std::size_t before_;
  DeviceBuffer buffer_;
};

using detail::Stream;

inline Stream make_stream() { return detail::make_stream(0); }

/// Holds a stream up until it is released, or for ten seconds if something waits for that stream meanwhile.
class StreamHold {
 public:
  explicit StreamHold(cudaStream_t stream) : stream_(stream) {
    const auto wait = [](void* data) {
      auto& hold = *static_cast<StreamHold*>(data);
      for (int i = 0; i < 10'000 && !hold.released_; ++i) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      hold.gave_up_ = !hold.released_;
    };
    detail::check(cudaLaunchHostFunc(stream, wait, this), "holding a stream");
  }

  /// Whether nothing has waited for the stream.
  bool release() {
    released_ = true;
    detail::check(cudaStreamSynchronize(stream_), "releasing a stream");
    return !gave_up_;
  }

 private:
  cudaStream_t stream_;
  std::atomic<bool> released_ = false;
  std::atomic<bool> gave_up_ = false;
};

/// SmolVLM at an eighth of its size: the same three resizes, in a sixty-fourth of the time.
inline Recipe small_recipe() { return Recipe::smolvlm({.longest_edge = 256, .tile_size = 64}); }

}  // namespace tilefeed::test
