// The frames of an animated GIF, WebP or PNG, as Pillow's `seek` and `convert("RGB")` give them.
#pragma once

#include "io/codec.hpp"

namespace tilefeed::io {

struct Timing {
  int frames = 0;
  double seconds = 0;
};

/// Gets each frame in turn as packed RGB, which is valid until it returns, and says whether to go on.
using TakeFrame = std::function<bool(const std::uint8_t* rgb)>;

/// Both functions throw DecodeError with the cause but no path. `size` is the header's, which has passed the limits.
struct Animator {
  Timing (*time)(Source& source);
  void (*play)(Source& source, Size size, const TakeFrame& take);
};

extern const Animator kGifAnimator;
extern const Animator kPngAnimator;
extern const Animator kWebpAnimator;

}  // namespace tilefeed::io
