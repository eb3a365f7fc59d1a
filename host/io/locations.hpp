// Where the parts are that tilefeed looks for only when a file needs them.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace tilefeed::io {

struct Locations {
  std::string pdfium_program =
      "tilefeed-pdfium";  ///< Beside the running program if it is there, and otherwise on PATH.
  std::string pdfium_library = "libpdfium.so";
  std::string heif_library = "libheif.so.1";
};

/// The Python package changes them as it is imported, before any file is read.
inline Locations& locations() {
  static Locations* const found = [] {
    auto* where = new Locations;
    std::error_code error;
    const auto beside = std::filesystem::read_symlink("/proc/self/exe", error).replace_filename(where->pdfium_program);
    if (!error && access(beside.c_str(), X_OK) == 0) where->pdfium_program = beside;
    return where;
  }();
  return *found;
}

/// The user's choice in an environment variable wins.
inline std::string chosen_library(const char* variable, const std::string& found) {
  const char* chosen = std::getenv(variable);
  return chosen != nullptr && *chosen != 0 ? chosen : found;
}

}  // namespace tilefeed::io
