#include <algorithm>

#include "cuda/runtime/differences.hpp"
#include "plan/comparison.hpp"
#include "program/arguments.hpp"

namespace tilefeed {

Comparison compare_on_device(const Plan& plan, std::span<const std::byte> actual, std::span<const std::byte> expected,
                             CUstream_st* stream) {
  detail::check_memory(actual, plan.output_bytes(), plan.dtype(), "the actual tensor");
  detail::check_memory(expected, plan.output_bytes(), plan.dtype(), "the expected tensor");
  Comparison result;
  for (const TensorInfo& tensor : plan.tensors()) {
    const detail::RangeDifferences found =
        detail::find_differences(plan.dtype(), actual.subspan(tensor.offset_bytes, tensor.bytes),
                                 expected.subspan(tensor.offset_bytes, tensor.bytes), stream);
    if (found.count > 0 && !result.first) {
      const auto start = static_cast<std::int64_t>(tensor.offset_bytes / element_bytes(plan.dtype()));
      result.first =
          detail::describe_difference(plan.data(), start + found.index, found.actual_bits, found.expected_bits);
    }
    result.differing += found.count;
    result.largest_difference = std::max(result.largest_difference, found.largest);
  }
  return result;
}

}  // namespace tilefeed
