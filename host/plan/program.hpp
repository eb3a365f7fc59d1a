// What a back end runs: canvases made by single-axis passes, and where they go in the output. Knows no family.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "tilefeed/plan.hpp"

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

enum class Axis { x, y };

/// A sample is `clamp((2^21 + sum(weight * input)) >> 22, 0, 255)`.
inline constexpr int kWeightBits = 22;

/// Picks the input `trunc((i + 0.5) * in / out)`. Pillow's `nearest` adds its position up, which differs on ties.
inline constexpr auto kNearestByProduct = static_cast<Filter>(-1);

/// torch's `nearest` where the target's sides add up to 128 at most: another kernel, which rounds its position once.
inline constexpr auto kNearestToSmallTensor = static_cast<Filter>(-2);

/// Whether the filter picks one input, and weighs nothing.
constexpr bool is_nearest(Filter filter) { return filter <= Filter::nearest; }

/// Whose rules make the weights of a pass. Both are stored at kWeightBits, so no kernel can tell.
enum class Arithmetic { pillow, torch };

/// Resamples one axis from `in` to `out` samples, and keeps the outputs [first, first + count).
struct Pass {
  Axis axis = Axis::x;
  Filter filter = Filter::lanczos;
  int in = 0;
  int out = 0;
  int first = 0;
  int count = 0;
  Arithmetic arithmetic = Arithmetic::pillow;
};

inline constexpr int kSource = -1;

/// A rectangle of the source or of an earlier canvas, put through passes (perhaps none). No filter reads past `region`.
struct Canvas {
  int parent = kSource;
  Rect region;
  std::vector<Pass> passes;
  Size size;  ///< After the passes.
};

/// Turns a coordinate into an element offset, as three mixed-radix digits. For patch rows of tiles they are the pixel
/// in its patch, the patch in its tile, and the tile.
struct AxisStrides {
  int inner = std::numeric_limits<int>::max();  ///< Radix of the first digit.
  int middle = 1;                               ///< Radix of the second.
  std::int64_t inner_stride = 0;
  std::int64_t middle_stride = 0;
  std::int64_t outer_stride = 0;

  [[nodiscard]] TILEFEED_HOST_DEVICE constexpr std::int64_t offset(int coordinate) const {
    const int run = coordinate / inner;
    return coordinate % inner * inner_stride + run % middle * middle_stride + run / middle * outer_stride;
  }
};

/// Sample (channel, y, x) goes to the element `offset + channel * channel_stride + y.offset(y) + x.offset(x)` of its
/// image's output, and to `copies - 1` more, `copy_stride` apart.
struct Destination {
  std::int64_t offset = 0;
  std::int64_t channel_stride = 0;
  std::int64_t copy_stride = 0;
  std::int64_t copies = 1;
  AxisStrides x;
  AxisStrides y;
};

inline constexpr int kFillColour = -1;  ///< `Placement::colour`, normalised like any sample.
inline constexpr int kFillZero = -2;    ///< A literal 0.0.

/// Writes a whole canvas, or a fill, at the coordinates `rect` of `destination`. A canvas has one placement at most.
/// An image's placements write every element of its output exactly once.
struct Placement {
  int canvas = 0;               ///< An index, kFillColour or kFillZero.
  std::array<int, 3> colour{};  ///< 0 to 255.
  Rect rect;
  Destination destination;
};

struct ImageProgram {
  std::vector<Canvas> canvases;
  std::vector<Placement> placements;
  std::string key;  ///< `key_of` this program.
};

/// Bytes that are equal for two programs only if the programs are, for caches.
std::string key_of(const ImageProgram& program);

/// `value = (float(double(byte) * rescale) - mean) / std`, in `float`.
struct Normalization {
  double rescale = 1.0 / 255;
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> std{1, 1, 1};
};

/// The output element for each channel and byte, as bits in the low end of a word. This table is the truth: a back end
/// may use a formula only after checking it against every entry.
using ValueTable = std::array<std::array<std::uint32_t, 256>, 3>;

struct Values {
  DType dtype = DType::f32;
  Normalization normalization;
  ValueTable table{};
};

struct PlanData {
  Recipe recipe;
  std::shared_ptr<const Values> values;  ///< Shared by all plans of one recipe and dtype.
  int channels = 3;                      ///< Of the output. A gray image fills them all; 1 takes gray images only.
  bool padded = false;
  std::vector<std::int64_t> shape;
  std::size_t output_bytes = 0;
  std::vector<ImageInfo> images;
  std::vector<std::shared_ptr<const ImageProgram>> programs;  ///< One per image; equal sizes share theirs.
};

}  // namespace tilefeed::detail
