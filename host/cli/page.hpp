// The commands' input pages.
#pragma once

#include <string>
#include <vector>

#include "cli/model.hpp"
#include "io/batches/page_list.hpp"

namespace tilefeed::cli {

/// The flags that decide which pages are read, and how.
struct InputOptions {
  DecodeOptions decode;
  std::vector<PageRange> pages;
};

/// Parses a list such as "1-3,7,10-".
/// @throws std::invalid_argument
std::vector<PageRange> parse_page_ranges(std::string_view text);

/// The warning's text, with the page's name and the flag that would fix it.
std::string describe(const io::InputPage& page, const DecodeWarning& warning);

struct Page : io::InputPage {
  /// `decode`, with the warnings on standard error.
  [[nodiscard]] DecodedImage take_pixels() const;
};

/// Reads every header, so that a missing or foreign file stops a command before its work starts.
std::vector<Page> open_pages(const std::vector<std::string>& paths, const InputOptions& options = {});

/// One plan for all the pages. If the model refuses one of them, the message has its name.
Plan plan_pages(const Model& model, std::span<const Page> pages);

}  // namespace tilefeed::cli
