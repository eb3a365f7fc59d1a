// The one way from pages to their pixels, under the command, BatchStream and Python: on threads, in order, and within a
// budget of memory.
#pragma once

#include <algorithm>

#include "io/batches/buffer_pool.hpp"
#include "io/batches/page_list.hpp"

namespace tilefeed::io {

struct DecodedPage {
  ImageView view;
  std::shared_ptr<std::byte> memory;  ///< It holds the pixels.
  std::vector<DecodeWarning> warnings;
};

/// Gives the next page, failure or note, or nothing at the end. Only the consumer's thread calls it.
using PageFeed = std::function<std::optional<Listed>()>;

/// `pages` must outlive the feed.
inline PageFeed feed_of(std::span<const InputPage> pages) {
  return [pages, next = std::size_t{0}]() mutable -> std::optional<Listed> {
    return next == pages.size() ? std::nullopt : std::optional<Listed>(pages[next++]);
  };
}

struct PageSourceOptions {
  int threads = 1;
  std::size_t pages_ahead = 2;  ///< How many may be decoded before the consumer asks for them, beside any runs.
  std::size_t most_pages_in_runs = std::numeric_limits<std::size_t>::max();
  std::size_t memory_bytes = SourceOptions().memory_bytes;
  std::optional<int> gpu{};  ///< Pages are decoded into memory that is page-locked for it.
  bool whiten_key = false;
  /// What the work on a page takes beside its pixels, by the page's index.
  std::function<std::size_t(std::size_t)> more_bytes{};
};

/// A page and what was made of it.
template <class Result>
struct Made {
  InputPage page;
  Result result;
};

/// Gives each page of a feed to `work`, on one of its threads. A page that fails is a value, like any other failure.
template <class Result>
class PageSource {
 public:
  using Decode = std::function<DecodedPage()>;
  /// `index` counts the feed's pages from 0. The work calls `decode` if it wants the pixels.
  using Work = std::function<Result(const InputPage& page, std::size_t index, const Decode& decode)>;
  using Item = std::variant<Made<Result>, Failure, Note>;

  PageSource(PageFeed feed, PageSourceOptions options, Work work)
      : feed_(std::move(feed)),
        options_(std::move(options)),
        work_(std::move(work)),
        buffers_(options_.gpu, options_.memory_bytes),
        pool_(options_.threads, options_.memory_bytes) {}

  /// Starts work on the first pages without waiting for any.
  void start() {
    while (queued_.size() < options_.pages_ahead + latest_stretch_ && peek()) queue_stretch();
  }

  /// Nothing at the end.
  std::optional<Item> next() {
    start();
    if (queued_.empty()) return std::nullopt;
    Listed listed = std::move(queued_.front());
    queued_.pop_front();
    if (auto* failure = std::get_if<Failure>(&listed)) return std::move(*failure);
    if (auto* note = std::get_if<Note>(&listed)) return std::move(*note);
    InputPage& page = std::get<InputPage>(listed);
    try {
      return Made<Result>{page, pool_.take()};
    } catch (const DecodeError& error) {
      return page.failure(error.what());
    } catch (const std::bad_alloc&) {
      return page.out_of_memory();
    }
  }

 private:
  /// Starting a renderer then adds a few percent to a run.
  static constexpr std::size_t kLongestRun = 16;

  /// Whether the feed has more, which is then in `peeked_`.
  bool peek() {
    if (!peeked_ && feed_) peeked_ = feed_();
    if (!peeked_) feed_ = nullptr;
    return peeked_.has_value();
  }

  /// How many pages like this one the threads may share out as runs, with room in the budget for their next ones too.
  [[nodiscard]] std::size_t longest_stretch(const InputPage& page) const {
    if (!page.file->gains_from_runs()) return 1;
    return std::min({kLongestRun * options_.threads, options_.most_pages_in_runs / 2,
                     options_.memory_bytes / 2 / page.pixel_bytes()});
  }

  /// Queues the next thing in the feed and, where that pays, the *stretch* of pages that follow it in its file.
  void queue_stretch() {
    queued_.push_back(*std::exchange(peeked_, {}));
    if (!std::holds_alternative<InputPage>(queued_.back())) return;
    std::vector<InputPage> pages{std::get<InputPage>(queued_.back())};
    for (std::size_t most = longest_stretch(pages[0]); pages.size() < most && peek();) {
      const auto* page = std::get_if<InputPage>(&*peeked_);
      if (page == nullptr || page->file != pages[0].file || page->number != pages.back().number + 1) break;
      most = std::min(most, longest_stretch(*page));
      if (pages.size() >= most) break;
      pages.push_back(*page);
      queued_.push_back(*std::exchange(peeked_, {}));
    }
    latest_stretch_ = pages.size() - 1;
    const std::size_t runs = std::min<std::size_t>(options_.threads, pages.size());
    for (std::size_t run = 0; run < runs; ++run) {
      const std::size_t first = pages.size() * run / runs;
      queue_run(std::span(pages).subspan(first, pages.size() * (run + 1) / runs - first));
    }
  }

  void queue_run(std::span<const InputPage> pages) {
    std::vector<typename OrderedPool<Result>::Job> jobs;
    std::size_t more_bytes = 0;  // The work on one page has ended before that on the next starts.
    for (const InputPage& page : pages) {
      const std::size_t index = pages_queued_++;
      const int following = pages.back().number - page.number;
      jobs.push_back(
          {[=, this] { return work_(page, index, [&] { return decode(page, following); }); }, page.pixel_bytes()});
      if (options_.more_bytes) more_bytes = std::max(more_bytes, options_.more_bytes(index));
    }
    jobs.back().bytes += more_bytes;
    pool_.add_run(std::move(jobs));
  }

  [[nodiscard]] DecodedPage decode(const InputPage& page, int following) const {
    std::shared_ptr<std::byte> memory;
    const auto allocate = [&](std::size_t bytes) {
      memory = buffers_.take(bytes);
      return reinterpret_cast<std::uint8_t*>(memory.get());
    };
    DecodedImage image = page.file->decode(page.number - 1, {allocate, options_.whiten_key, following});
    const ImageView view{reinterpret_cast<const std::uint8_t*>(memory.get()), image.size, image.format};
    return {view, std::move(memory), std::move(image.warnings)};
  }

  PageFeed feed_;  ///< Empty once it has ended.
  const PageSourceOptions options_;
  const Work work_;
  const BufferPool buffers_;
  std::optional<Listed> peeked_;
  std::deque<Listed> queued_;  ///< Each page among these has a job in the pool.
  std::size_t pages_queued_ = 0;
  std::size_t latest_stretch_ = 0;
  OrderedPool<Result> pool_;  ///< Last, since its threads use the others.
};

}  // namespace tilefeed::io
