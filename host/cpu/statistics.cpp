#include "cpu/statistics.hpp"

#include <algorithm>

#include "cpu/float_kernels.hpp"
#include "program/pairwise_sum.hpp"
#include "program/repack.hpp"
#include "program/standardization.hpp"

namespace tilefeed::detail::cpu {
namespace {

/// This many bytes stay in cache, and a `float` holds their sum exactly, so that its order does not matter.
constexpr int kMostGathered = 1 << 14;

/// The three channels of an image as one run of bytes.
class Components {
 public:
  Components(const ImageView& view, SumOrder order)
      : image_(strided_image(view)),
        order_(order),
        pixels_(std::int64_t{view.size.width} * view.size.height),
        gathered_(kMostGathered + 4) {
    image_.channels = order == SumOrder::by_pixel ? 3 : 1;
  }

  [[nodiscard]] std::int64_t size() const { return 3 * pixels_; }

  /// NumPy's sum over [first, first + count), given `sum_of(bytes, count)` for a part of kMostGathered at most.
  template <class SumOf>
  float sum(const SumOf& sum_of, std::int64_t first, std::int64_t count) {  // NOLINT(misc-no-recursion)
    if (count <= kMostGathered) return sum_of(gather(first, count), static_cast<int>(count));
    const std::int64_t half = pairwise_half(count);
    const float left = sum(sum_of, first, half);
    return left + sum(sum_of, first + half, count - half);
  }

 private:
  const std::uint8_t* gather(std::int64_t first, std::int64_t count) {
    if (order_ == SumOrder::by_pixel) {
      repack(image_, first / 3, ceil_div<std::int64_t>(first % 3 + count, 3), gathered_.data());
      return &gathered_[first % 3];
    }
    for (std::int64_t done = 0; done < count;) {
      StridedImage plane = image_;
      plane.data += (first + done) / pixels_ * image_.channel_stride;
      const std::int64_t pixel = (first + done) % pixels_;
      const std::int64_t run = std::min(count - done, pixels_ - pixel);
      repack(plane, pixel, run, &gathered_[done]);
      done += run;
    }
    return gathered_.data();
  }

  StridedImage image_;
  SumOrder order_;
  std::int64_t pixels_;
  std::vector<std::uint8_t> gathered_;
};

Normalization statistics_of(const ImageView& image, SumOrder order) {
  Components components(image, order);
  const std::int64_t count = components.size();
  const FloatKernels kernels = best_float_kernels();
  const float mean = average(components.sum(kernels.sum_of_bytes, 0, count), count);
  const auto squares = [&](const std::uint8_t* bytes, int run) { return kernels.sum_of_squares(bytes, run, mean); };
  return standardization(mean, components.sum(squares, 0, count), count);
}

}  // namespace

std::optional<ImageProgram> with_statistics(const ImageProgram& program, const ImageView& image) {
  for (std::size_t i = 0; i < program.canvases.size(); ++i) {
    std::optional<Floats> floats = program.canvases[i].floats;
    if (!floats || !floats->standardizes) continue;
    floats->before = statistics_of(image, *floats->standardizes);
    ImageProgram result = program;
    result.canvases[i].floats = floats;
    return result;
  }
  return std::nullopt;
}

}  // namespace tilefeed::detail::cpu
