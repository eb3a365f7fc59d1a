#include "io/batches/page_batcher.hpp"

#include "base/error.hpp"

namespace tilefeed::io {
namespace {

PageSourceOptions ahead_by_a_batch(PageSourceOptions options, BatchBudget budget) {
  if (budget.tokens < 0) detail::refuse("tokens_per_batch is {}; it must be positive", budget.tokens);
  const std::size_t most_pages = budget.tokens == 0 ? 256 : 32;  // A budget of tokens may come with none of pages.
  options.pages_ahead = std::min(budget.pages, most_pages) + std::size_t{2} * options.threads;
  return options;
}

}  // namespace

PageBatcher::PageBatcher(PageFeed feed, PageSourceOptions options, BatchBudget budget, bool keep_going)
    : budget_(budget),
      keep_going_(keep_going),
      source_(std::move(feed), ahead_by_a_batch(std::move(options), budget),
              [](const InputPage&, std::size_t, const auto& decode) { return decode(); }) {}

PageBatch PageBatcher::next() {
  PageBatch batch;
  std::int64_t tokens = 0;
  while (batch.pages.size() < budget_.pages && (keep_going_ || batch.failures.empty())) {
    if (held_over_) {
      if (budget_.tokens != 0 && held_over_->page.tokens == 0) {
        detail::refuse("tokens_per_batch is given, but the model has no count of image tokens");
      }
      tokens += held_over_->page.tokens;
      if (budget_.tokens != 0 && tokens > budget_.tokens && !batch.pages.empty()) break;
      batch.pages.push_back(*std::exchange(held_over_, {}));
      continue;
    }
    Interruptible::check();
    auto item = source_.next();
    if (!item) break;
    if (auto* made = std::get_if<Made<DecodedPage>>(&*item)) {
      held_over_ = std::move(*made);
    } else if (auto* failure = std::get_if<Failure>(&*item)) {
      batch.failures.push_back(std::move(*failure));
    } else {
      batch.notes.push_back(std::move(std::get<Note>(*item).text));
    }
  }
  source_.start();  // The threads go on while the caller uses this batch.
  return batch;
}

std::function<std::int64_t(Size)> token_counter(const Recipe& recipe, const PlanOptions& options,
                                                std::size_t max_page_bytes) {
  return [=](Size size) {
    const Plan plan = make_plan(recipe, {&size, 1}, options);
    check_page_bytes(plan, max_page_bytes);
    return plan.images().front().tokens;
  };
}

}  // namespace tilefeed::io
