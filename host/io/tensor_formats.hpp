// What a tensor file holds around the plan's output.
#pragma once

#include <bit>
#include <string>
#include <vector>

#include "tilefeed/plan.hpp"

namespace tilefeed::io {

static_assert(std::endian::native == std::endian::little, "tensor files hold memory as it is, marked little-endian");

/// A file is the header, `before`, the plan's tensors with no gaps, and `after`.
struct Envelope {
  std::string header;
  std::vector<SideOutput> before;
  std::vector<SideOutput> after;
  std::string companion;  ///< A second file, for a format with no room for the record.
};

/// `record` is a JSON object.
/// @throws std::invalid_argument if the header is more than readers take.
Envelope safetensors_envelope(const Plan& plan, const std::string& record);

/// Format 1.0, which holds one tensor.
/// @throws std::invalid_argument for bf16, which NumPy lacks, and for a plan of several tensors.
Envelope npy_envelope(const Plan& plan, const std::string& record);

}  // namespace tilefeed::io
