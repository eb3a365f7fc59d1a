// The sizes of Idefics3's first two resizes.
#pragma once

#include "tilefeed/image.hpp"

namespace tilefeed::detail {

/// The long side becomes `longest_edge`, 4096 at most, and the short side is made even.
Size fit(Size size, int longest_edge);

/// Each side is raised to a multiple of `tile`, the long one first.
Size whole_tiles(Size size, int tile);

}  // namespace tilefeed::detail
