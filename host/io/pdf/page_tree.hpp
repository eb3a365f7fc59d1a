// What a PDF's page tree says that neither renderer tells, read with qpdf.
#pragma once

#include <string>
#include <vector>

#include "io/codecs/source.hpp"

namespace tilefeed::io {

struct PageAttributes {
  double user_unit = 1;         ///< The page's unit, in points. The renderers ignore it.
  const char* fault = nullptr;  ///< An attribute that the specification does not allow, and that a renderer replaces.
};

/// One for each page that the tree holds, whatever its /Count says. None if the tree cannot be read.
std::vector<PageAttributes> read_page_tree(const Source& source, const std::string& password);

}  // namespace tilefeed::io
