// What the benchmarks measure, whatever the back end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tilefeed/image.hpp"
#include "tilefeed/plan.hpp"
#include "tilefeed/recipe.hpp"

namespace tilefeed::bench {

inline constexpr Size kA4{1240, 1754};  // At 150 dpi.

struct Workload {
  std::string name;  ///< "model/pages".
  Recipe recipe;
  std::vector<Size> sizes;  ///< A batch goes round these.
  PixelFormat format = PixelFormat::rgb;
  std::vector<Layout> layouts{Layout::chw, Layout::patches};

  [[nodiscard]] std::vector<Size> batch_sizes(std::size_t pages) const;
};

const std::vector<Workload>& workloads();

/// An A4 page for each of transformers' classes, with its default settings. They are named "class/NAME".
const std::vector<Workload>& class_workloads();

/// Packed gray or RGB noise, which reaches both clamps. Always the same for a size: the little-endian words of
/// MT19937 with seed 7, which is numpy's `RandomState(7).bytes(n)`.
std::vector<std::uint8_t> noise_pixels(Size size, PixelFormat format);

/// The sum of word i times 2i + 1 over the 32-bit words, modulo 2^64. Lets bench/peers recognise an output.
std::uint64_t checksum(std::span<const std::byte> bytes);

}  // namespace tilefeed::bench
