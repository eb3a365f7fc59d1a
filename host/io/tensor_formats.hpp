// Each function gives every byte of a tensor file that comes before the plan's output, which ends the file.
#pragma once

#include <bit>
#include <string>

#include "tilefeed/plan.hpp"

namespace tilefeed::io {

static_assert(std::endian::native == std::endian::little, "tensor files hold memory as it is, marked little-endian");

/// The header, then the side outputs as I64.
std::string safetensors_preamble(const Plan& plan);

/// The header of format 1.0.
/// @throws std::invalid_argument for bf16, which NumPy lacks.
std::string npy_preamble(const Plan& plan);

}  // namespace tilefeed::io
