#include "io/batches/folders.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace tilefeed::io {
namespace {

namespace fs = std::filesystem;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

unsigned char lower(char c) { return static_cast<unsigned char>(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c); }

/// Removes the digits at the start of `text`. The result orders as their number does, however long it is.
std::pair<std::size_t, std::string_view> take_number(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  while (digits.starts_with('0')) digits.remove_prefix(1);
  return {digits.size(), digits};
}

/// A dot comes first, so that `scan.png` is before `scan (2).png` and `scan-2.png`.
int rank(char c) { return c == '.' ? 0 : lower(c); }

void walk_into(const fs::path& folder, std::deque<FolderEntry>& found) {
  struct Name {  // A directory_entry takes ten times the memory.
    std::string text;
    bool is_folder = false;
    bool is_file = false;
  };
  std::vector<Name> names;
  std::error_code error;
  for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator(); next.increment(error)) {
    std::string text = next->path().filename();
    if (text.starts_with('.')) continue;
    std::error_code unknown;
    // Following a link to a folder could loop.
    names.push_back({std::move(text), next->is_directory(unknown) && !next->is_symlink(unknown),
                     next->is_regular_file(unknown) || !next->exists(unknown)});
  }
  if (error) {
    found.push_back({.path = folder, .error = error});
    return;
  }
  std::ranges::sort(names, naturally_before, &Name::text);
  for (const Name& name : names) {
    if (name.is_folder) {
      walk_into(folder / name.text, found);
    } else {
      found.push_back({.path = folder / name.text, .is_file = name.is_file});
    }
  }
}

}  // namespace

bool naturally_before(std::string_view a, std::string_view b) {
  const bool bytes_before = a < b;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      if (const auto order = take_number(a) <=> take_number(b); std::is_neq(order)) return std::is_lt(order);
    } else {
      if (rank(a.front()) != rank(b.front())) return rank(a.front()) < rank(b.front());
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? bytes_before : a.empty();
}

std::deque<FolderEntry> walk(const fs::path& folder) {
  std::deque<FolderEntry> found;
  walk_into(folder, found);
  return found;
}

bool has_image_extension(const fs::path& path) {
  constexpr std::array kExtensions{".apng", ".avif", ".bmp", ".dib", ".gif", ".heic", ".heif", ".hif",  ".j2c", ".j2k",
                                   ".jfif", ".jpf",  ".jpx", ".jp2", ".jpe", ".jpeg", ".jpg",  ".jxl",  ".mpo", ".pam",
                                   ".pbm",  ".pdf",  ".pgm", ".png", ".pnm", ".ppm",  ".tif",  ".tiff", ".webp"};
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(), lower);
  return std::ranges::find(kExtensions, extension) != kExtensions.end();
}

}  // namespace tilefeed::io
