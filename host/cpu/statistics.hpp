// An image's own mean and standard deviation, for a canvas that standardises.
#pragma once

#include <optional>

#include "program/program.hpp"

namespace tilefeed::detail::cpu {

/// `program` with the image's statistics as a canvas's `before`, or nothing if no canvas standardises.
std::optional<ImageProgram> with_statistics(const ImageProgram& program, const ImageView& image);

}  // namespace tilefeed::detail::cpu
