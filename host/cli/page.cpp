#include "cli/page.hpp"

#include <charconv>

#include "base/error.hpp"
#include "cli/terminal.hpp"

namespace tilefeed::cli {
namespace {

/// 0 unless all of `text` is a number.
int page_number(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  int number = 0;
  return std::from_chars(text.data(), text.data() + text.size(), number).ptr == text.data() + text.size() ? number : 0;
}

const char* remedy(DecodeWarning::Kind kind) {
  if (kind == DecodeWarning::Kind::alpha_dropped) return "; --background white blends it onto white";
  if (kind == DecodeWarning::Kind::gray16_clipped) return "; --gray16 scale keeps the picture";
  return "";
}

}  // namespace

std::vector<PageRange> parse_page_ranges(std::string_view text) {
  std::vector<PageRange> ranges;
  for (std::size_t start = 0; start <= text.size();) {
    const std::string_view item = text.substr(start, text.find(',', start) - start);
    start += item.size() + 1;
    const std::size_t dash = item.find('-');
    PageRange& range = ranges.emplace_back(PageRange{.first = page_number(item.substr(0, dash))});
    if (dash == std::string_view::npos) {
      range.last = range.first;
    } else if (dash + 1 != item.size()) {
      range.last = page_number(item.substr(dash + 1));
    }
    if (range.first < 1 || range.last < range.first) {
      detail::refuse("\"{}\" is not a page or an ascending range, as in 1-3,7,10-; pages count from 1", item);
    }
  }
  return ranges;
}

std::string describe(const io::InputPage& page, const DecodeWarning& warning) {
  return fmt::format("warning: {}: {}{}", page.name(), warning.message, remedy(warning.kind));
}

DecodedImage Page::take_pixels() const {
  DecodedImage image = decode();
  for (const DecodeWarning& warning : image.warnings) say(describe(*this, warning));
  return image;
}

std::vector<Page> open_pages(const std::vector<std::string>& paths, const InputOptions& options) {
  io::PageList list = io::list_pages({paths.begin(), paths.end()}, {.decode = options.decode, .pages = options.pages});
  for (const std::string& note : list.notes) say(note);
  std::vector<Page> pages;
  for (io::InputPage& page : list.pages) pages.push_back({std::move(page)});
  return pages;
}

Plan plan_pages(const Model& model, std::span<const Page> pages) {
  std::vector<Size> sizes;
  sizes.reserve(pages.size());
  for (const Page& page : pages) sizes.push_back(page.size());
  try {
    return model.plan(sizes);
  } catch (const std::invalid_argument&) {
    for (const Page& page : pages) static_cast<void>(model.plan(page.name(), page.size()));
    throw;  // No one page is at fault.
  }
}

}  // namespace tilefeed::cli
