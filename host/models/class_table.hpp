#pragma once

#include <string>

namespace tilefeed::detail {

/// The supported classes as a Markdown table. `tilefeed models --classes` prints it, and docs/models.md holds it.
std::string class_table();

}  // namespace tilefeed::detail
