#include "models/video/spacing.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace tilefeed::detail {

int count_of(double number) {
  if (std::isnan(number) || number > kMostSamples)
    refuse("the model would sample {:.0f} frames; the most is {}", number, kMostSamples);
  return static_cast<int>(number);
}

std::vector<double> linspace(double first, double last, int count) {
  std::vector<double> numbers;
  const double step = count > 1 ? (last - first) / (count - 1) : 0;
  for (int i = 0; i < count; ++i) numbers.push_back(i * step + first);
  if (count > 1) numbers.back() = last;
  return numbers;
}

Frames linspace_frames(int first, int last, int count, Whole whole) {
  Frames frames;
  for (const double number : linspace(first, last, count))
    frames.push_back(static_cast<int>(whole == Whole::nearest ? std::nearbyint(number) : number));
  return frames;
}

Frames even_frames(int frames, int count) {
  Frames chosen;
  for (std::int64_t i = 0; i < count; ++i) chosen.push_back(static_cast<int>(i * frames / count));
  return chosen;
}

Frames torch_range(double start, int frames, int count) {
  // torch fills pairs of vectors from each vector's first number, which it has rounded, and the rest one by one.
  constexpr int kLanes = 8;
  const double step = static_cast<double>(frames) / count;
  const int length = count_of(std::ceil((frames - start) / step));
  Frames chosen;
  for (int i = 0; i < length; ++i) {
    const int lane = i < length - length % (2 * kLanes) ? i % kLanes : 0;
    const auto first = static_cast<float>(std::fma(step, i - lane, start));
    chosen.push_back(static_cast<int>(static_cast<float>(std::fma(step, lane, first))));
  }
  return chosen;
}

Frames torch_linspace(int last, int count) {
  if (count == 1) return {0};
  const auto end = static_cast<float>(last);
  const float step = end / static_cast<float>(count - 1);
  Frames frames;
  for (int i = 0; i < count; ++i) {
    frames.push_back(static_cast<int>(i < count / 2 ? step * static_cast<float>(i)
                                                    : std::fma(-step, static_cast<float>(count - 1 - i), end)));
  }
  return frames;
}

Frames distinct(Frames frames) {
  frames.erase(std::unique(frames.begin(), frames.end()), frames.end());
  return frames;
}

std::optional<double> read_positive(const Config& config, const char* key) {
  if (!config.is_set(key)) return std::nullopt;
  if (config.number(key) <= 0) config.reject(key, "it must be positive");
  return config.number(key);
}

std::optional<int> read_count(const Config& config, const char* key) {
  return config.is_set(key) ? std::optional(config.integer(key, 1, kMostSamples)) : std::nullopt;
}

Wanted::Wanted(const Config& config, Both both)
    : frames(read_count(config, "num_frames")), fps(read_positive(config, "fps")) {
  if (frames && fps && both == Both::refused)
    config.reject("num_frames", "this class takes it or fps, so set the other to null");
}

double known_rate(const Clip& clip) {
  if (clip.fps == 0) refuse("the model samples by time, so it needs the clip's rate");
  return clip.fps;
}

int within_clip(int count, const Clip& clip) {
  if (count < 1 || count > clip.frames) refuse("the model would sample {} of its frames", count);
  return count;
}

}  // namespace tilefeed::detail
