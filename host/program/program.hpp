// What a back end runs: canvases made by single-axis passes, and where they go in the output. Knows no family.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/numbers.hpp"
#include "program/values.hpp"
#include "tilefeed/plan.hpp"

namespace tilefeed::detail {

enum class Axis { x, y };

/// A component is `clamp((2^21 + sum(weight * input)) >> 22, 0, 255)`.
inline constexpr int kWeightBits = 22;

/// Whose rules make the weights of a pass. Those for bytes are all stored at kWeightBits, so no kernel can tell.
enum class Arithmetic {
  pillow,
  torch,
  /// Only for `nearest`. torch has another kernel, which rounds differently, if the target's sides add up to 128 at
  /// most.
  torch_small_target,
  /// Only for `nearest`. It picks the input `trunc((i + 0.5) * in / out)`, which differs from Pillow's on ties.
  kopitiam,
  /// Only for `nearest`. torch's older `nearest` mode picks the input `floor(i * in / out)`, in float32.
  torch_floor,
  /// Only for `bilinear` and `bicubic`. This is torch without antialiasing, whose filter never widens.
  torch_aliased,
  // The rest are only for floats.
  torch_aligned,  ///< As `torch_aliased`, with the centres of the corner pixels aligned.
  // The rest are only for `bilinear`, and come as a pass along x and then one along y. The two weigh four inputs at
  // once, with no rounding between them.
  torch_at_once,  ///< torch's other kernel for `torch_aliased`.
  torch_aligned_at_once,
  scipy_zoom,  ///< In `double`, with mirrored edges.
  opencv,      ///< With weights of 11 bits. The sum is rounded to a whole number, with ties going up.
};

/// Resamples one axis from `in` to `out` components, and keeps the outputs [first, first + count).
struct Pass {
  Axis axis = Axis::x;
  Filter filter = Filter::lanczos;
  int in = 0;
  int out = 0;
  int first = 0;
  int count = 0;
  Arithmetic arithmetic = Arithmetic::pillow;
};

/// The parent of a canvas that is cut from the source image itself.
inline constexpr std::optional<int> kSource = std::nullopt;

/// Shows a canvas's region through a window that may reach past it, onto a border.
struct Inset {
  Rect window;                  ///< From the corner of the region, after it is turned.
  bool turned = false;          ///< By a quarter, clockwise.
  bool mirrored = false;        ///< The border reflects the region, starting with the pixels of its edge.
  std::array<int, 3> colour{};  ///< Of a border that is not mirrored.
  bool skips_edge = false;      ///< A mirrored border starts with the pixels next to the edge instead.
};

/// SciPy's Gaussian filter along one axis, with mirrored edges. It adds up in `double`.
struct Blur {
  Axis axis = Axis::x;
  int radius = 0;
  double sigma = 0;
};

/// The order in which NumPy adds up the three channels of an image, which is that of the array's memory.
enum class SumOrder { by_pixel, by_plane };

/// What makes a canvas compute in float32. Its inputs, border included, go through `before`, the blurs and the passes.
struct Floats {
  Normalization before = kUnchanged;
  /// Turns the results into output values, which bypass the work's table. If it is not set, they are rounded to the
  /// nearest byte, with ties to even, and looked up like any other. The canvas's children read the results themselves.
  std::optional<Normalization> after{};
  std::vector<Blur> blurs{};
  /// If set, `before` is replaced by the mean and the standard deviation of the whole source image, which must hold
  /// bytes and be the canvas's region. A program has one such canvas at most.
  std::optional<SumOrder> standardizes{};
};

/// A rectangle of the source or of an earlier canvas, put through passes (perhaps none). No filter reads past `region`.
struct Canvas {
  std::optional<int> parent = kSource;
  Rect region;
  std::vector<Pass> passes;
  Size size;                       ///< After the passes.
  std::optional<Inset> inset{};    ///< If set, the passes read its window, border included.
  std::optional<Floats> floats{};  ///< It must be set if the parent holds floats.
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

/// Component (channel, y, x) goes to the element `offset + channel * channel_stride + y.offset(y) + x.offset(x)` of its
/// image's output, and to `copies - 1` more, `copy_stride` apart. Only `channel_stride` can be negative, as for BGR.
struct Destination {
  std::int64_t offset = 0;
  std::int64_t channel_stride = 0;
  std::int64_t copy_stride = 0;
  std::int64_t copies = 1;
  AxisStrides x;
  AxisStrides y;
};

/// What a placement writes.
enum class Content {
  canvas,
  colour,       ///< One colour, which is normalised like any pixel.
  zero,         ///< A literal 0.0.
  position,     ///< The numbers `y + 1` in channel 0 and `x + 1` in channel 1. There is no other channel.
  no_position,  ///< A literal 0.0 in those two channels.
};

constexpr bool is_position(Content content) { return content == Content::position || content == Content::no_position; }

/// What a placement for which `is_position` holds writes.
constexpr float position_value(Content content, int channel, int x, int y) {
  return content == Content::position ? static_cast<float>((channel == 0 ? y : x) + 1) : 0;
}

/// Writes a whole canvas, or a fill, at the coordinates `rect` of `destination`. A canvas has one placement at most.
/// A program's placements write every element of its output exactly once.
struct Placement {
  Content content = Content::canvas;
  int canvas = 0;               ///< Its index, for `Content::canvas`.
  std::array<int, 3> colour{};  ///< Each from 0 to 255, for `Content::colour`.
  Rect rect;
  Destination destination;
};

struct ImageProgram {
  std::vector<Canvas> canvases;
  std::vector<Placement> placements;
  bool has_float_source = false;
  std::string key;  ///< `key_of` this program.
};

/// Bytes that are equal for two programs only if the programs are, for caches.
std::string key_of(const ImageProgram& program);

}  // namespace tilefeed::detail
