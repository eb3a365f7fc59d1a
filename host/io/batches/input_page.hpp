// One page of a user's file, and what is checked of it before it is decoded.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/page_file.hpp"
#include "tilefeed/batches.hpp"

namespace tilefeed::io {

struct Failure : BatchFailure {
  std::size_t input = 0;  ///< Which of the inputs it comes from.
};

/// Its header is good. Cheap to copy, and any thread may use it.
struct InputPage {
  std::shared_ptr<const PageFile> file;
  int number = 1;  ///< From 1.
  Size size;
  std::int64_t tokens = 0;  ///< Image tokens, if a model has been asked.
  std::size_t input = 0;    ///< Which of the inputs it comes from.

  [[nodiscard]] const std::string& source() const { return file->name(); }
  [[nodiscard]] bool is_only_page() const { return file->page_count() == 1; }
  /// The source and, if it has several, the page.
  [[nodiscard]] std::string name() const;
  /// An upper bound on the size of the decoded pixels.
  [[nodiscard]] std::size_t pixel_bytes() const { return std::size_t{3} * size.width * size.height; }
  [[nodiscard]] Failure failure(std::string message) const {
    return {{source(), is_only_page() ? 0 : number, std::move(message)}, input};
  }
  [[nodiscard]] Failure out_of_memory() const { return failure(name() + ": there is not enough memory for it"); }
};

/// Parses a list such as "1-3,7,10-".
/// @throws std::invalid_argument
std::vector<PageRange> parse_page_ranges(std::string_view text);

/// @throws std::invalid_argument if an image of `plan` has more than `limit` bytes of output, with its padding.
void check_page_bytes(const Plan& plan, std::size_t limit);

}  // namespace tilefeed::io
