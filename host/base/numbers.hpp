// Rounding, and the rectangles and sizes that every folder speaks in.
#pragma once

#include "tilefeed/image.hpp"

#ifdef __CUDACC__
#define TILEFEED_HOST_DEVICE __host__ __device__
#else
#define TILEFEED_HOST_DEVICE
#endif

namespace tilefeed::detail {

template <class T>
TILEFEED_HOST_DEVICE constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
TILEFEED_HOST_DEVICE constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

}  // namespace tilefeed::detail
