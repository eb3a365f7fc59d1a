// Cuts a canvas of floats into chains, and lays out their tables.
#pragma once

#include "cuda/schedule/image_tables.hpp"

namespace tilefeed::detail {

/// Adds the chains and the scratch between them. With `shared_bytes` of 0, none is for the brick kernel for floats.
void add_float_canvas(const FloatCanvas& canvas, int shared_bytes, ImageTables& tables);

}  // namespace tilefeed::detail
