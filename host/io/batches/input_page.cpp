#include "io/batches/input_page.hpp"

#include <charconv>

#include "base/error.hpp"
#include "plan/batch.hpp"

namespace tilefeed::io {
namespace {

/// 0 unless all of `text` is a number.
int page_number(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  int number = 0;
  return std::from_chars(text.data(), text.data() + text.size(), number).ptr == text.data() + text.size() ? number : 0;
}

}  // namespace

std::string InputPage::name() const { return is_only_page() ? source() : fmt::format("{}, page {}", source(), number); }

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

void check_page_bytes(const Plan& plan, std::size_t limit) {
  for (std::size_t i = 0; i < plan.images().size(); ++i) {
    const ImageInfo& image = plan.images()[i];
    const std::size_t bytes = detail::bytes_of_image(plan, i);
    if (bytes <= limit) continue;
    detail::refuse("the tensor of a {}x{} page is too large: {} bytes, and the limit for a page is {}",
                   image.source.width, image.source.height, bytes, limit);
  }
}

}  // namespace tilefeed::io
