// Which files a folder stands for, and in what order.
#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <string_view>

namespace tilefeed::io {

/// Runs of digits compare as numbers, and ASCII letters without their case. Bytes break a tie. No locale matters.
bool naturally_before(std::string_view a, std::string_view b);

struct FolderEntry {
  std::string path;
  std::error_code error{};  ///< Set for a folder that cannot be listed.
  bool is_file = true;      ///< Not a pipe, a device or a link to a folder. A broken link counts as a file.
};

/// What is in `folder` and its subfolders, in natural order at each level. Leaves out names that start with a dot.
std::deque<FolderEntry> walk(const std::filesystem::path& folder);

/// Whether the extension promises a picture or a document, in a format that tilefeed reads or not.
bool has_image_extension(const std::filesystem::path& path);

}  // namespace tilefeed::io
