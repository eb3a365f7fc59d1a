#pragma once

#include "program/workload.hpp"

namespace tilefeed::detail {

/// `run_reference`, for images with any strides.
void run_workload_plainly(const Workload& workload, std::span<const StridedImage> images, Buffers buffers);

}  // namespace tilefeed::detail
