#include "plan/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ostream>

#include "plan/layout.hpp"
#include "program/arguments.hpp"
#include "program/values.hpp"

namespace tilefeed {
namespace detail {
namespace {

/// Where the channel that comes first in memory starts.
std::int64_t lowest_offset(const Destination& to, int channels) {
  return to.offset + std::min<std::int64_t>(to.channel_stride, 0) * (channels - 1);
}

/// Inverts a destination. Its strides nest, so taking the largest first leaves each digit as a quotient.
bool locate(const Placement& placement, int channels, std::int64_t index, Difference& found) {
  const Destination& to = placement.destination;
  struct Digit {
    std::int64_t stride;
    std::int64_t radix;
    std::int64_t* sum;
    std::int64_t unit;
  };
  std::int64_t channel = 0;
  std::int64_t copy = 0;
  std::int64_t x = 0;
  std::int64_t y = 0;
  const Rect& rect = placement.rect;
  std::vector<Digit> digits{{std::abs(to.channel_stride), channels, &channel, 1},
                            {to.copy_stride, to.copies, &copy, 1}};
  for (const auto& [axis, sum, end] :
       {std::tuple{to.x, &x, rect.x + rect.width}, std::tuple{to.y, &y, rect.y + rect.height}}) {
    const std::int64_t period = std::int64_t{axis.inner} * axis.middle;
    digits.push_back({axis.inner_stride, std::min(axis.inner, end), sum, 1});
    digits.push_back({axis.middle_stride, axis.middle, sum, axis.inner});
    digits.push_back({axis.outer_stride, ceil_div<std::int64_t>(end, period), sum, period});
  }
  std::sort(digits.begin(), digits.end(), [](const Digit& a, const Digit& b) { return a.stride > b.stride; });
  std::int64_t rest = index - lowest_offset(to, channels);
  if (rest < 0) return false;
  for (const Digit& digit : digits) {
    if (digit.stride == 0) continue;
    const std::int64_t value = std::min(rest / digit.stride, digit.radix - 1);
    *digit.sum += value * digit.unit;
    rest -= value * digit.stride;
  }
  if (rest != 0 || x < rect.x || x >= rect.x + rect.width || y < rect.y || y >= rect.y + rect.height) return false;
  found.channel = static_cast<int>(channel);  // As the output orders them.
  found.x = static_cast<int>(x);
  found.y = static_cast<int>(y);
  return true;
}

/// Which of an image's tiles has (x, y) of `target`, where the tiles differ in size. Padding counts as the next tile.
std::int64_t index_among_mixed(const PlanData& plan, const Work& work, const Placement& target, int x, int y) {
  std::int64_t before = 0;
  for (const Placement& grid : work.program->placements) {
    if (grid.content != Content::canvas || grid.destination.offset > target.destination.offset) continue;
    const Size tile = tile_shown(plan, work, grid.destination);
    const std::int64_t cols = ceil_div(grid.rect.width, tile.width);
    if (grid.destination.offset == target.destination.offset) return before + y / tile.height * cols + x / tile.width;
    before += cols * ceil_div(grid.rect.height, tile.height);
  }
  return before;
}

std::uint32_t bits_at(std::span<const std::byte> tensor, std::size_t offset, std::size_t element) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, tensor.data() + offset, element);
  return bits;
}

}  // namespace

Difference describe_difference(const PlanData& plan, std::int64_t index, std::uint32_t actual, std::uint32_t expected) {
  const Workload& workload = plan.workload;
  const auto element = static_cast<std::int64_t>(element_bytes(workload.dtype));
  const auto start_of = [&](const Work& work) {
    return static_cast<std::int64_t>(workload.buffers[work.buffer].offset_bytes + work.offset_bytes) / element;
  };
  const Work& work = *std::ranges::find_if(workload.work, [&](const Work& each) {
    if (index < start_of(each) || index >= start_of(each) + static_cast<std::int64_t>(each.bytes) / element)
      return false;
    Difference unused;  // The ranges of a clip's frames interleave, so only a placement can tell.
    return std::ranges::any_of(each.program->placements, [&](const Placement& placement) {
      return is_position(placement.content) || locate(placement, workload.channels, index - start_of(each), unused);
    });
  });
  const TensorPart& image = plan.tensors[work.buffer].parts[work.source];
  const std::int64_t within = index - start_of(work);
  Difference found{.index = index,
                   .image = work.source,
                   .actual = bits_to_float(actual, workload.dtype),
                   .expected = bits_to_float(expected, workload.dtype)};
  const std::vector<Placement>& placements = work.program->placements;
  for (const Placement& placement : placements) {
    if (!locate(placement, workload.channels, within, found)) continue;
    const std::int64_t tile =
        std::int64_t{image.tile.width} * image.tile.height * workload.channels * placement.destination.copies;
    const std::int64_t padding_before = lowest_offset(placements.front().destination, workload.channels);
    found.tile = image.tile_offset + within / tile - padding_before / tile;
    if (placement.content == Content::canvas) found.tile = std::min(found.tile, image.tile_offset + image.tiles - 1);
    const Size shown = tile_shown(plan, work, placement.destination);
    if (plan.recipe.data().tensors.front().batching.mixed) {
      found.tile = image.tile_offset + index_among_mixed(plan, work, placement, found.x, found.y);
    }
    found.x %= shown.width;
    found.y %= shown.height;
    break;
  }
  return found;
}

}  // namespace detail

Comparison compare(const Plan& plan, std::span<const std::byte> actual, std::span<const std::byte> expected) {
  detail::check_memory(actual, plan.output_bytes(), plan.dtype(), "the actual tensor");
  detail::check_memory(expected, plan.output_bytes(), plan.dtype(), "the expected tensor");
  Comparison result;
  const DType dtype = plan.dtype();
  const std::size_t element = element_bytes(dtype);
  for (const TensorInfo& tensor : plan.tensors()) {
    const std::size_t first = tensor.offset_bytes;
    if (std::memcmp(actual.data() + first, expected.data() + first, tensor.bytes) == 0) continue;
    for (std::size_t offset = first; offset < first + tensor.bytes; offset += element) {
      const std::uint32_t a = detail::bits_at(actual, offset, element);
      const std::uint32_t b = detail::bits_at(expected, offset, element);
      if (a == b) continue;
      if (result.differing++ == 0) {
        result.first = detail::describe_difference(plan.data(), static_cast<std::int64_t>(offset / element), a, b);
      }
      const float distance = std::abs(detail::bits_to_float(a, dtype) - detail::bits_to_float(b, dtype));
      result.largest_difference = std::max(result.largest_difference, std::isnan(distance) ? INFINITY : distance);
    }
  }
  return result;
}

std::ostream& operator<<(std::ostream& out, const Comparison& comparison) {
  if (!comparison.first) return out << "all bits are equal";
  const Difference& first = *comparison.first;
  return out << fmt::format(
             "{} values differ, by at most {}; the first is in image {}, tile {}, channel {}, y {}, x {}: "
             "{} where {} was expected",
             comparison.differing, comparison.largest_difference, first.image, first.tile, first.channel, first.y,
             first.x, first.actual, first.expected);
}

}  // namespace tilefeed
