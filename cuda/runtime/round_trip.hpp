// From host memory through a GPU back to host memory. Needs no CUDA header, so that any build can include it.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "tilefeed/plan.hpp"

namespace tilefeed::detail {

/// Host memory that `device` copies to and from directly.
/// @throws CudaError
std::shared_ptr<std::byte> make_page_locked(int device, std::size_t bytes);

/// The output is complete when it returns.
using RoundTrip = std::function<void(const Plan&, std::span<const ImageView>, std::span<std::byte>)>;

/// Several threads may call the result at once. Each call has a stream of its own, so one's upload overlaps another's
/// kernels and a third's download. `threads` pack pixels that are not page-locked.
/// @throws CudaError
RoundTrip make_round_trip(int device, int threads);

}  // namespace tilefeed::detail
