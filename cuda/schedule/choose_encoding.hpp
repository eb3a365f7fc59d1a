#pragma once

#include "cuda/kernels/encoding.hpp"

namespace tilefeed::detail {

/// The cheapest formula that gives every entry of the table. For `Formula::table`, the caller puts the table on the
/// device and sets `Encoding::table`.
Encoding choose_encoding(const Values& values, int channels);

}  // namespace tilefeed::detail
