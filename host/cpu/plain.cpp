// The kernels as plain loops, shaped so that a compiler can vectorise them.
#include <algorithm>

#include "cpu/kernels.hpp"

namespace tilefeed::detail::cpu {
namespace {

constexpr int kHalf = 1 << (kWeightBits - 1);

std::uint8_t to_component(int sum) { return static_cast<std::uint8_t>(std::clamp(sum >> kWeightBits, 0, 255)); }

}  // namespace

void split_plainly(const std::uint8_t* pixels, int pixel_bytes, int width, std::array<std::uint8_t*, 3> planes) {
  for (int x = 0; x < width; ++x, pixels += pixel_bytes) {
    for (int plane = 0; plane < 3; ++plane) planes[plane][x] = pixels[plane];
  }
}

void resample_horizontally_plainly(const PassJob& job) {
  const Weights& weights = *job.table->weights;
  for (int x = 0; x < job.width; ++x) {
    const std::int32_t* taps = weights.taps(x);
    const int begin = weights.begin[x];
    const int count = weights.end[x] - begin;
    // Four rows share each weight; a short four repeats its last row.
    for (int first = 0; first < job.rows; first += 4) {
      const auto row = [&](int i) { return std::min(first + i, job.rows - 1); };
      const std::array in{job.in[row(0)] + begin, job.in[row(1)] + begin, job.in[row(2)] + begin,
                          job.in[row(3)] + begin};
      std::array sums{kHalf, kHalf, kHalf, kHalf};
      for (int tap = 0; tap < count; ++tap) {
        for (int i = 0; i < 4; ++i) sums[i] += taps[tap] * in[i][tap];
      }
      for (int i = 0; i < 4; ++i) job.out[row(i)][x] = to_component(sums[i]);
    }
  }
}

void resample_vertically_plainly(const PassJob& job) {
  const Weights& weights = *job.table->weights;
  for (int row = 0; row < job.rows; ++row) {
    const int y = job.first + row;
    const std::int32_t* taps = weights.taps(y);
    const std::uint8_t* const* in = job.in + (weights.begin[y] - weights.begin[job.first]);
    const int count = weights.end[y] - weights.begin[y];
    for (int x = 0; x < job.width; x += kLineBytes) {
      std::array<int, kLineBytes> sums{};
      sums.fill(kHalf);
      for (int tap = 0; tap < count; ++tap) {
        for (int i = 0; i < kLineBytes; ++i) sums[i] += taps[tap] * in[tap][x + i];
      }
      std::ranges::transform(sums, job.out[row] + x, to_component);
    }
  }
}

}  // namespace tilefeed::detail::cpu
