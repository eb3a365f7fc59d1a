// The plain data that the host hands to the kernels for floats.
#pragma once

#include "cuda/kernels/tables.hpp"

namespace tilefeed::detail {

inline constexpr int kFloatThreads = 256;
inline constexpr int kFloatWarps = kFloatThreads / 32;
inline constexpr int kStripRows = 4 * kFloatWarps;  ///< The input rows that a brick loads at once, four in each warp.
inline constexpr Size kPlainFloatBrick{32, 64};
inline constexpr std::int64_t kNowhere = -1;  ///< An offset in scratch that is not used.

struct alignas(8) Tap {
  int input = 0;
  float weight = 0;
};

/// A pass's FloatWeights. The offsets are in bytes from the FloatChain.
struct TapTable {
  int stride = 0;
  std::int64_t counts = 0;
  std::int64_t taps = 0;
  std::int64_t exact_weights = 0;
  std::int64_t spans = 0;  ///< For the brick kernel: the Range of inputs under each column or row of bricks.
};

/// What the plain kernel for floats does with its inputs. `bilinear` is two passes that each have two taps.
enum class FloatStep { copy, pass, bilinear, at_once, at_once_in_double, opencv, blur };

/// One step of a canvas of floats, or its two passes, and where the results go.
struct FloatChain {
  Size size;
  Size brick;
  int planes = 1;

  bool reads_floats = false;
  bool has_inset = false;
  InsetTable inset;
  Normalization before;
  std::int64_t statistics = kNowhere;  ///< Where scratch holds a Normalization that replaces `before`.

  FloatStep step = FloatStep::copy;
  Axis axis = Axis::x;  ///< Of a lone pass or a blur.
  TapTable x;
  TapTable y;
  int radius = 0;
  std::int64_t blur_weights = 0;

  int strip_floats = 0;  ///< The brick kernel's shared memory starts with a strip, and the first pass's results follow.
  int result_rows = 0;

  std::int64_t scratch = kNowhere;  ///< Where the results are stored for a later chain, as planes.
  std::int64_t scratch_row_stride = 0;
  bool is_placed = false;
  bool rounds = false;  ///< The results become bytes, so `after` is not used.
  Normalization after;
  std::int64_t row_offsets = 0;  ///< Tables of the output's element offsets, of which a pixel has the sum.
  std::int64_t column_offsets = 0;
  std::int64_t channel_stride = 0;
  std::int64_t copy_stride = 0;
  int copies = 1;
};

/// A strip is a column after another, each with four rows in every 16 bytes. Its odd length avoids bank conflicts.
TILEFEED_HOST_DEVICE constexpr int strip_column_floats(int planes) { return 4 * (planes * kFloatWarps + 1); }

/// A row of the first pass's results is an odd multiple of 4, for the same reason.
TILEFEED_HOST_DEVICE constexpr int result_row_floats(int width) { return 4 * (ceil_div(width, 4) | 1); }

/// A block of the kernel for sums adds up this many levels of NumPy's tree.
inline constexpr int kBlockSumLevels = 8;

/// One of the four launches that find an image's statistics. Each of its two sums takes one launch for the blocks'
/// parts, and one that joins them.
struct SumStage {
  Size size;
  SumOrder order = SumOrder::by_pixel;
  bool squares = false;
  bool joins = false;
  int top_levels = 0;           ///< There are 2^top_levels parts.
  std::int64_t statistics = 0;  ///< Where scratch holds the Normalization. The parts follow it.
};

}  // namespace tilefeed::detail
