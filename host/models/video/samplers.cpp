#include "models/video/samplers.hpp"

#include <algorithm>
#include <cmath>

#include "models/video/spacing.hpp"

namespace tilefeed::detail {
namespace {

using enum Wanted::Both;

/// `total_num_frames / fps`, which need not be the clip's stated duration.
double seconds_of(const Clip& clip) { return clip.frames / known_rate(clip); }

/// Molmo takes a clip with no rate to have the rate that it wants.
Clip with_molmos_rate(Clip clip, std::optional<double> fps, std::optional<double> most_fps) {
  if (clip.fps == 0) clip.fps = fps.value_or(most_fps.value_or(0));
  if (clip.duration == 0) clip.duration = seconds_of(clip);
  return clip;
}

}  // namespace

Sampler read_even_sampler(const Config& config) {
  return [wanted = Wanted(config, refused)](const Clip& clip) {
    const int count =
        wanted.fps ? std::max(1, count_of(seconds_of(clip) * *wanted.fps)) : wanted.frames.value_or(clip.frames);
    return even_frames(clip.frames, within_clip(count, clip));
  };
}

Sampler read_qwen2_sampler(const Config& config) {
  const Wanted wanted(config, refused);
  if (!wanted.frames && !wanted.fps) config.reject("do_sample_frames", "it needs num_frames or fps");
  const double step = config.integer("temporal_patch_size");
  return [=, least = config.integer("min_frames", 0), most = config.integer("max_frames")](const Clip& clip) {
    double count = std::nearbyint(wanted.frames.value_or(0) / step) * step;
    if (wanted.fps) {
      const double room = std::floor(std::min(most, clip.frames) / step) * step;
      count = std::floor(std::min(std::max<double>(seconds_of(clip) * *wanted.fps, least), room) / step) * step;
    }
    return torch_range(0, clip.frames, within_clip(count_of(count), clip));
  };
}

Sampler read_qwen3_sampler(const Config& config) {
  return [wanted = Wanted(config, refused), least = config.integer("min_frames", 0, kMostSamples),
          most = config.integer("max_frames", 1, kMostSamples)](const Clip& clip) {
    int count = wanted.frames.value_or(std::min(std::max(clip.frames, least), most));
    if (wanted.fps) {
      const double by_rate = std::trunc(clip.frames / rate_or_24(clip) * *wanted.fps);
      count = count_of(std::min<double>(std::max<double>(by_rate, least), std::min(most, clip.frames)));
    }
    return linspace_frames(0, clip.frames - 1, count, Whole::nearest);
  };
}

Sampler read_internvl_sampler(const Config& config) {
  const Wanted wanted(config, taken);
  if (!wanted.frames && !wanted.fps) config.reject("do_sample_frames", "it needs num_frames or fps");
  // True centres the samples, and a number is where they start.
  std::optional<double> shift;
  if (config.is_number("initial_shift")) {
    shift = config.number("initial_shift");
  } else if (!config.flag("initial_shift")) {
    shift = 0;
  }
  return [=](const Clip& clip) {
    const int count =
        within_clip(wanted.frames ? *wanted.frames : count_of(seconds_of(clip) * wanted.fps.value()), clip);
    return torch_range(shift.value_or(static_cast<double>(clip.frames) / count / 2), clip.frames, count);
  };
}

Sampler read_smolvlm_sampler(const Config& config) {
  const Wanted wanted(config, taken);
  if (!wanted.frames || !wanted.fps) config.reject("do_sample_frames", "it needs both num_frames and fps");
  return [most = wanted.frames.value(), fps = wanted.fps.value()](const Clip& clip) {
    const double rate = known_rate(clip);
    const int count = count_of(std::clamp<double>(std::nearbyint(fps * clip.duration), 1, most));
    // A long clip loses its first and its last second.
    const double first = std::trunc(rate);
    const double last = std::min<double>(std::trunc(clip.frames - rate), clip.frames - 1);
    if (clip.duration - 2 > most * fps && first < last)
      return distinct(linspace_frames(count_of(first), count_of(last), count));
    return distinct(linspace_frames(0, clip.frames - 1, count));
  };
}

Sampler read_embedding_gemma_sampler(const Config& config) {
  if (config.is_set("num_frames")) config.reject("num_frames", "this class takes only fps and max_frames");
  const std::string overflow = config.is_set("overflow_strategy") ? config.text("overflow_strategy") : "";
  if (!overflow.empty() && overflow != "uniform" && overflow != "truncate")
    config.reject("overflow_strategy", "it must be uniform, truncate or null");
  const int most = overflow.empty() ? kMostSamples : config.integer("max_frames", 1, kMostSamples);
  return [=, fps = read_positive(config, "fps")](const Clip& clip) {
    const bool by_time = fps && clip.fps != 0;
    const int count = by_time ? std::max(1, count_of(clip.duration * *fps)) : clip.frames;
    Frames frames = count > most && overflow == "uniform" ? linspace_frames(0, count - 1, most)
                                                          : even_frames(std::min(count, most), std::min(count, most));
    for (int& frame : frames) {
      if (by_time) frame = count_of(std::min<double>(clip.frames - 1, frame * (clip.fps / *fps)));
    }
    return frames;
  };
}

Sampler read_muse_sampler(const Config& config) {
  const Wanted wanted(config, taken);
  if (!wanted.frames || !wanted.fps) config.reject("do_sample_frames", "it needs both num_frames and fps");
  return [most = wanted.frames.value(), fps = wanted.fps.value(),
          step = config.integer("temporal_patch_size")](const Clip& clip) {
    const int count = count_of(std::min<double>(clip.frames * fps / rate_or_24(clip), std::min(most, clip.frames)));
    return torch_linspace(clip.frames - 1, std::min(std::max(step, count / step * step), clip.frames));
  };
}

Sampler read_pe_sampler(const Config& config) {
  if (!config.is_set("num_frames")) return read_even_sampler(config);
  return [count = config.integer("num_frames", 2, kMostSamples)](const Clip& clip) {
    Frames frames;
    for (std::int64_t i = 0; i < count; ++i) frames.push_back(static_cast<int>(i * (clip.frames - 1) / (count - 1)));
    return frames;
  };
}

Sampler read_molmo2_sampler(const Config& config) {
  const Wanted wanted(config, refused);
  if (!wanted.frames && !wanted.fps) config.reject("do_sample_frames", "it needs num_frames or fps");
  return [wanted, most_fps = read_positive(config, "max_fps")](const Clip& given) {
    const Clip clip = with_molmos_rate(given, wanted.fps, most_fps);
    if (wanted.fps)
      return even_frames(clip.frames, count_of(std::clamp<double>(clip.duration * *wanted.fps, 1, clip.frames)));
    const int most = wanted.frames.value();
    if (!most_fps || seconds_of(clip) > (most - 1) / *most_fps)
      return linspace_frames(0, clip.frames - 1, std::min(most, clip.frames));
    const double step = clip.fps / *most_fps;
    Frames frames;
    for (int i = 0; i < count_of(std::ceil((clip.frames - 1) / step)); ++i)
      frames.push_back(count_of(std::nearbyint(i * step)));
    frames.push_back(clip.frames - 1);
    return distinct(frames);
  };
}

Sampler read_molmo3_sampler(const Config& config) {
  const Wanted wanted(config, refused);
  if (!wanted.frames && !wanted.fps) config.reject("do_sample_frames", "it needs num_frames or fps");
  return [wanted, most_fps = read_positive(config, "max_fps")](const Clip& given) {
    const Clip clip = with_molmos_rate(given, wanted.fps, most_fps);
    double count = wanted.fps ? clip.duration * *wanted.fps : wanted.frames.value();
    if (!wanted.fps && most_fps && clip.fps > *most_fps) count = std::min(count, clip.duration * *most_fps);
    return torch_range(0, clip.frames, count_of(std::clamp<double>(count, 1, clip.frames)));
  };
}

}  // namespace tilefeed::detail
