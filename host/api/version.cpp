#include "tilefeed/version.hpp"

namespace tilefeed {

std::string_view version() { return TILEFEED_VERSION; }

}  // namespace tilefeed
