#pragma once

#include <string>

namespace tilefeed::bench {

/// Registers every row. `page` is an image file to measure besides the noise, or empty.
void add_cpu_rows(const std::string& page);

/// Runs the rows that the flags select, and prints a table. False if one fails, or none is selected.
bool run_cpu_rows();

}  // namespace tilefeed::bench
