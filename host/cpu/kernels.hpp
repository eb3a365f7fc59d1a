// The inner loops of the CPU back end, for the best instruction set that the machine has.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/pass_table.hpp"

namespace tilefeed::detail::cpu {

/// A cache line, and the widest vector. Kernels may read this far past any row or run that they are given, except in
/// the caller's image, and may write a row up to a multiple of it.
inline constexpr int kLineBytes = 64;

/// One plane of a strip, through one pass.
struct PassJob {
  const PassTable* table = nullptr;
  /// Horizontal: the strip's rows. Vertical: the rows from `begin[first]` to `end[first + rows - 1]`.
  const std::uint8_t* const* in = nullptr;
  std::uint8_t* const* out = nullptr;      ///< Aligned to kLineBytes.
  int first = 0;                           ///< The first output of a vertical pass.
  int rows = 0;                            ///< The output's rows: `Kernels::strip_rows` at most.
  int width = 0;                           ///< The output's width.
  std::uint8_t* scratch = nullptr;         ///< Aligned, and `table->scratch_bytes` long.
  std::span<const std::uint8_t> upcoming;  ///< Pixels that the next strip reads; a horizontal pass prefetches them.
};

/// Brings bytes into L2 over the iterations of a loop, so that waiting for memory overlaps with arithmetic.
class Prefetcher {
 public:
  Prefetcher(std::span<const std::uint8_t> bytes, std::size_t iterations)
      : bytes_(bytes), iteration_bytes_(ceil_div(bytes.size(), iterations)) {}

  void advance() {
    due_ = std::min(due_ + iteration_bytes_, bytes_.size());
    for (; done_ < due_; done_ += kLineBytes) __builtin_prefetch(&bytes_[done_], 0, 2);
  }

 private:
  std::span<const std::uint8_t> bytes_;
  std::size_t iteration_bytes_;
  std::size_t due_ = 0;
  std::size_t done_ = 0;
};

/// Ways to turn a byte into an output element, fastest first. Only `table` is right by construction.
enum class Formula {
  affine,    ///< `byte * scale + shift`; for `u8`, the byte itself.
  multiply,  ///< `(rescaled - mean) * (1 / std)`, where `rescaled = byte * rescale_high + byte * rescale_low`.
  divide,    ///< `(rescaled - mean) / std`.
  table,
};

/// What the formulas need for one channel.
struct Coefficients {
  float scale = 0;
  float shift = 0;
  float rescale_high = 0;
  float rescale_low = 0;
  float mean = 0;
  float std = 1;
  float inverse_std = 1;
  const std::uint32_t* table = nullptr;
};

/// Joins runs that follow each other in the output, so that whole cache lines are stored at any alignment.
struct LineBuffer {
  alignas(kLineBytes) std::array<std::byte, std::size_t{2} * kLineBytes> bytes{};
  std::byte* next = nullptr;  ///< The end of the last run. `bytes` mirrors the cache line that it points into.
  std::size_t begin = 0;      ///< The first byte of that line that is ours.
  bool streaming = false;     ///< Whether whole lines bypass the cache.

  /// Stores the unfinished line.
  void flush();
};

using Resample = void (*)(const PassJob& job);
/// Splits a row of interleaved pixels into the planes of their first three bytes. Reads nothing past the row.
using Split = void (*)(const std::uint8_t* pixels, int pixel_bytes, int width, std::array<std::uint8_t*, 3> planes);
/// The reverse, for three elements a pixel. Rounds `width` up to a whole vector.
using Join = void (*)(std::array<const std::uint8_t*, 3> planes, int element_bytes, int width, std::byte* pixels);
/// Writes `count` elements at `to`. The last few may stay in `buffer` until it is flushed. If `buffer` is null, up to a
/// cache line beyond the elements is overwritten.
using Encode = void (*)(const Coefficients& coefficients, const std::uint8_t* components, int count, std::byte* to,
                        LineBuffer* buffer);

struct Kernels {
  std::int64_t target = 0;        ///< Highway's bit for the instruction set.
  Method method = Method::plain;  ///< The method that `horizontal` and `vertical` use. They are null if it is `plain`.
  /// The rows in a strip. For `pairs`, this is also the number of components in a line.
  int strip_rows = 0;
  Split split = nullptr;
  Join join = nullptr;
  Resample horizontal = nullptr;
  Resample vertical = nullptr;
  Encode (*encoder)(DType dtype, Formula formula) = nullptr;
  bool adds_vnni = false;  ///< Whether they use VNNI, which `target` itself lacks.
};

Kernels best_kernels();

// Plain loops, for machines without a SIMD target, for narrow rows and for extreme reductions.
void split_plainly(const std::uint8_t* pixels, int pixel_bytes, int width, std::array<std::uint8_t*, 3> planes);
void resample_horizontally_plainly(const PassJob& job);
void resample_vertically_plainly(const PassJob& job);

}  // namespace tilefeed::detail::cpu
