// The classes of transformers that have no spec, each with the reason.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace tilefeed::detail {

struct UnsupportedClasses {
  std::vector<std::string_view> classes;  ///< Without "ImageProcessor".
  std::string_view reason;                ///< It completes the sentence "It is not supported, because ...".
};

std::span<const UnsupportedClasses> unsupported_classes();

}  // namespace tilefeed::detail
