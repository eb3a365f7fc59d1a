// GLM's samplers, which step through a clip by time and always give an even number of frames.
#include <algorithm>
#include <cmath>

#include "models/video/samplers.hpp"
#include "models/video/spacing.hpp"

namespace tilefeed::detail {
namespace {

double read_rate(const Config& config) {
  const std::optional<double> fps = read_positive(config, "fps");
  if (!fps) config.reject("fps", "this class samples by it");
  return *fps;
}

Frames in_pairs(Frames frames) {
  frames = distinct(std::move(frames));
  if (frames.size() % 2 != 0) frames.push_back(frames.back());
  return frames;
}

/// The first frame at or after each multiple of `interval`, until the next multiple has reached `end`.
Frames by_intervals(const Clip& clip, double interval, double end) {
  const double frame_seconds = 1 / known_rate(clip);
  Frames frames;
  double due = 0;
  for (int frame = 0; frame < clip.frames; ++frame) {
    if (frame * frame_seconds < due) continue;
    due += interval;
    frames.push_back(frame);
    if (due >= end) break;
  }
  return frames;
}

/// Spaces `count` frames anew if `frames` has another number of them.
Frames evened_out(Frames frames, int count, const Clip& clip) {
  if (std::ssize(frames) < count) frames = linspace_frames(frames.front(), frames.back(), count);
  if (std::ssize(frames) > count) frames = linspace_frames(0, clip.frames - 1, count);
  return in_pairs(std::move(frames));
}

Frames at_rate(const Clip& clip, double fps, int count) {
  known_rate(clip);
  return evened_out(clip.frames < count ? linspace_frames(0, clip.frames - 1, count)
                                        : by_intervals(clip, 1 / fps, std::trunc(clip.duration)),
                    count, clip);
}

}  // namespace

Sampler read_glm4v_sampler(const Config& config) {
  return [fps = read_rate(config), longest = config.number("max_duration")](const Clip& clip) {
    const double rate = known_rate(clip);
    const auto frame_at = [&](double frame) { return count_of(std::min<double>(clip.frames - 1, std::ceil(frame))); };
    Frames frames;
    if (clip.duration <= longest) {
      for (int i = 0; i < std::max(count_of(clip.duration * fps), 1); ++i) frames.push_back(frame_at(i * rate / fps));
    } else if (const int count = count_of(longest * fps); count >= clip.frames) {
      frames = even_frames(clip.frames, clip.frames);
    } else {
      for (const double second : linspace(0, clip.duration, count)) frames.push_back(frame_at(second * rate));
    }
    return in_pairs(std::move(frames));
  };
}

Sampler read_glm46v_sampler(const Config& config) {
  static constexpr double kLongestSeconds = 2400;
  constexpr int kMostFrames = 640;
  return [step = config.integer("temporal_patch_size")](const Clip& clip) {
    const double seconds = std::min(clip.duration, kLongestSeconds);
    const double fps = seconds <= 30 ? 3 : seconds <= 300 ? 1 : 0.5;
    return at_rate(clip, step * fps, count_of(std::min<double>(seconds * fps * step, kMostFrames)));
  };
}

Sampler read_glm5_sampler(const Config& config) {
  return [fps = read_rate(config), longest = config.number("max_duration"),
          most = config.integer("max_frames")](const Clip& clip) {
    const double seconds = longest <= 0 ? clip.duration : std::min(clip.duration, longest);
    return at_rate(clip, fps, count_of(std::min<double>(seconds * fps, most)));
  };
}

Sampler read_glmga_sampler(const Config& config) {
  return [fps = read_rate(config), most = config.integer("max_frames")](const Clip& clip) {
    known_rate(clip);
    const int count = count_of(std::min<double>(clip.duration * fps, most));
    return evened_out(
        clip.frames < count ? even_frames(clip.frames, count) : by_intervals(clip, 1 / fps, clip.duration - 1 / fps),
        count, clip);
  };
}

}  // namespace tilefeed::detail
