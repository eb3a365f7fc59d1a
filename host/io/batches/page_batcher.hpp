// Cuts a page source's pages into batches, by a budget of pages or of tokens.
#pragma once

#include "io/batches/page_source.hpp"

namespace tilefeed::io {

struct BatchBudget {
  std::size_t pages = 8;
  std::int64_t tokens = 0;  ///< 0 means no limit.
};

/// The batch's pages, and what was met on the way to them.
struct PageBatch {
  std::vector<Made<DecodedPage>> pages;
  std::vector<Failure> failures;
  std::vector<std::string> notes;
};

class PageBatcher {
 public:
  /// It sets `options.pages_ahead`. Unless `keep_going`, a failure ends its batch at once.
  PageBatcher(PageFeed feed, PageSourceOptions options, BatchBudget budget, bool keep_going);

  /// With `keep_going`, only the last has no pages. The wait is `Interruptible`.
  PageBatch next();

 private:
  BatchBudget budget_;
  bool keep_going_;
  PageSource<DecodedPage> source_;
  std::optional<Made<DecodedPage>> held_over_;  ///< It did not fit into the last batch.
};

/// For `ListOptions::count_tokens`. It also refuses a page whose tensor has more than `max_page_bytes`.
std::function<std::int64_t(Size)> token_counter(const Recipe& recipe, const PlanOptions& options,
                                                std::size_t max_page_bytes);

}  // namespace tilefeed::io
