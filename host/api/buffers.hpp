// The checks and the allocation that the vector-in, vector-out functions share.
#pragma once

#include <span>
#include <vector>

#include "base/error.hpp"
#include "plan/geometry.hpp"
#include "tilefeed/cpu.hpp"

namespace tilefeed::detail {

inline Size checked_size(int width, int height) {
  check_side("the width", width);
  check_side("the height", height);
  return {width, height};
}

/// @throws std::invalid_argument if a side or `channels` is out of range, or the count is far above any memory.
inline std::size_t component_count(Size size, int channels) {
  constexpr std::size_t kMaxComponents = std::size_t{1} << 60;
  checked_size(size.width, size.height);
  check_side("the channel count", channels);
  const std::size_t pixels = static_cast<std::size_t>(size.width) * size.height;
  if (pixels > kMaxComponents / channels)
    refuse("{}x{} pixels of {} channels are more than 2^60 values", size.width, size.height, channels);
  return pixels * channels;
}

inline void check_length(std::size_t length, Size size, int channels) {
  const std::size_t needed = component_count(size, channels);
  if (length != needed)
    refuse("the buffer has {} values, but {}x{} pixels with {} each need {}", length, size.width, size.height, channels,
           needed);
}

/// `Element` is the plan's dtype.
template <class Element>
std::vector<Element> run_to_vector(const Plan& plan, const ImageView& image) {
  std::vector<Element> output(plan.output_bytes() / sizeof(Element));
  run_cpu(plan, {&image, 1}, std::as_writable_bytes(std::span(output)));
  return output;
}

}  // namespace tilefeed::detail
