// The kernels, as the addresses that the runtime's launch calls take.
#pragma once

#include "tilefeed/plan.hpp"

namespace tilefeed::detail {

/// Takes a Launch. A block of kBrickThreads runs one brick of one job's chain, on tensor cores. Needs sm_80.
const void* brick_kernel(DType dtype);

/// Takes a Launch whose chains have one pass at most. A thread makes kPlainRows pixels, in blocks of kPlainThreads.
const void* plain_kernel();

/// Takes a Launch of FloatChains with two passes. A block of kFloatThreads runs one brick, in shared memory.
const void* float_brick_kernel();

/// Takes a Launch of FloatChains with one step. A block of kFloatThreads runs one brick of kPlainFloatBrick.
const void* plain_float_kernel();

/// Takes a Launch of SumStages, in blocks of kFloatThreads.
const void* sum_kernel();

/// Takes a StridedImage and the address of its repacked copy. The grid's x must cover a row; its y may be anything.
const void* repack_kernel();

/// Takes a Chain and its Job::fragments, and fills those. The grid's y counts the passes and then the sinks; its x may
/// be anything.
const void* fragment_kernel();

}  // namespace tilefeed::detail
