// Lanczos on floats. The back ends resample bytes with integer weights, so they cannot serve it.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "api/buffers.hpp"
#include "tilefeed/argus.hpp"

namespace tilefeed {
namespace {

constexpr float kRadius = 3;

struct Tap {
  std::size_t input;
  float weight;
};

/// Zero weights are left out, so that an infinite component reaches only the outputs that weigh it.
std::vector<Tap> taps_of(int output, int in, int out) {
  const float scale = static_cast<float>(in) / static_cast<float>(out);
  const float stretch = std::max(scale, 1.0F);
  const float center = (static_cast<float>(output) + 0.5F) * scale;
  const int end = std::min(static_cast<int>(center + kRadius * stretch + 0.5F), in);
  std::vector<Tap> taps;
  float sum = 0;
  for (int input = std::max(static_cast<int>(center - kRadius * stretch + 0.5F), 0); input < end; ++input) {
    const float weight = lanczos3((static_cast<float>(input) - center + 0.5F) / stretch);
    if (weight != 0) taps.push_back({static_cast<std::size_t>(input), weight});
    sum += weight;
  }
  for (Tap& tap : taps) tap.weight /= sum != 0 ? sum : 1;
  return taps;
}

/// Resamples the middle axis of a [lines, in, run] array.
std::vector<float> resample(std::span<const float> source, int in, int out, std::size_t run) {
  std::vector<std::vector<Tap>> taps(out);
  for (int output = 0; output < out; ++output) taps[output] = taps_of(output, in, out);
  std::vector<float> result(source.size() / in * out);
  float* sums = result.data();
  for (std::size_t line = 0; line < source.size(); line += in * run) {
    for (const std::vector<Tap>& window : taps) {
      for (const auto [input, weight] : window) {
        const float* components = &source[line + input * run];
        for (std::size_t i = 0; i < run; ++i) sums[i] += weight * components[i];
      }
      sums += run;
    }
  }
  return result;
}

}  // namespace

float lanczos3(float x) {
  if (std::abs(x) >= kRadius) return 0;
  const auto sinc = [](float angle) { return angle == 0 ? 1 : std::sin(angle) / angle; };
  const float angle = std::numbers::pi_v<float> * x;
  return sinc(angle) * sinc(angle / kRadius);
}

std::vector<float> resize_lanczos(std::span<const float> source, int source_width, int source_height, int width,
                                  int height, int channels) {
  detail::check_length(source.size(), {source_width, source_height}, channels);
  detail::component_count({width, height}, channels);  // Refuses a bad target before the first pass.
  if (width == source_width && height == source_height) return {source.begin(), source.end()};
  const std::vector<float> rows = resample(source, source_width, width, channels);
  return resample(rows, source_height, height, static_cast<std::size_t>(width) * channels);
}

}  // namespace tilefeed
