// The golden output of a canvas that computes in floats.
#pragma once

#include <span>

#include "program/program.hpp"
#include "reference/plane.hpp"

namespace tilefeed::detail::plainly {

Plane resample_floats(Plane plane, std::span<const Blur> blurs, std::span<const Pass> passes);

}  // namespace tilefeed::detail::plainly
