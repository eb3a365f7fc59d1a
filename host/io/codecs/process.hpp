#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/codecs/source.hpp"

namespace tilefeed::io {

struct Finished {
  Descriptor output;  ///< Anonymous files, so the program never waits for a reader, and nothing is left on disk.
  Descriptor errors;
  int exit_code = 0;
  int signal = 0;  ///< The signal that ended the program, or 0.
};

/// Runs a program from PATH, with no shell, and waits for it. Gives nothing if there is no such program.
std::optional<Finished> run_process(std::vector<std::string> arguments, int input_descriptor);

}  // namespace tilefeed::io
