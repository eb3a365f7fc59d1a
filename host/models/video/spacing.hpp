// NumPy's and torch's evenly spaced numbers, to their last bit, and the settings that most samplers share.
#pragma once

#include <optional>
#include <vector>

#include "config/config.hpp"
#include "tilefeed/video.hpp"

namespace tilefeed::detail {

using Frames = std::vector<int>;

inline constexpr int kMostSamples = 1 << 20;

/// Python's `int`, for a count of frames.
/// @throws std::invalid_argument above kMostSamples.
int count_of(double number);

enum class Whole { down, nearest };

/// `np.linspace(first, last, count)`.
std::vector<double> linspace(double first, double last, int count);
Frames linspace_frames(int first, int last, int count, Whole whole = Whole::down);
/// `np.arange(count) * frames // count`.
Frames even_frames(int frames, int count);
/// `torch.arange(start, frames, frames / count).int()`, as x86 computes it in float32.
Frames torch_range(double start, int frames, int count);
/// `torch.linspace(0, last, count).long()`.
Frames torch_linspace(int last, int count);

/// Sorted frames without their repeats.
Frames distinct(Frames frames);

/// A positive number, or nothing for null.
std::optional<double> read_positive(const Config& config, const char* key);
std::optional<int> read_count(const Config& config, const char* key);

/// `num_frames` and `fps`.
struct Wanted {
  std::optional<int> frames;
  std::optional<double> fps;

  enum class Both { refused, taken };
  Wanted(const Config& config, Both both);
};

/// The clip's rate.
/// @throws std::invalid_argument if it is not known.
double known_rate(const Clip& clip);
/// The rate, or what several classes assume in its place.
inline double rate_or_24(const Clip& clip) { return clip.fps != 0 ? clip.fps : 24; }

/// Returns `count`.
/// @throws std::invalid_argument unless it is from 1 to the clip's length.
int within_clip(int count, const Clip& clip);

}  // namespace tilefeed::detail
