// Three stages run at once: a pool decodes pages, one thread turns them into the next batch, and the caller uses the
// current batch.
#include <array>
#include <atomic>
#include <utility>

#include "base/error.hpp"
#include "cuda/runtime/output_slots.hpp"
#include "io/batches/host_buffer.hpp"
#include "io/batches/ordered_pool.hpp"
#include "io/batches/page_list.hpp"
#include "tilefeed/batches.hpp"
#include "tilefeed/cpu.hpp"

namespace tilefeed {
namespace {

using detail::OutputSlots;

class HostSlots final : public OutputSlots {
 public:
  explicit HostSlots(int threads) : threads_(threads) {}

  std::span<const std::byte> fill(int slot, const Plan& plan, std::span<const ImageView> images) override {
    const std::span<std::byte> output = buffers_.at(slot).first(plan.output_bytes());
    run_cpu(plan, images, output, threads_);
    return output;
  }
  // The host queues nothing: each side is done when its call returns.
  void lend(int /*slot*/) override {}
  void take_back(int /*slot*/) override {}

 private:
  int threads_;
  std::array<io::HostBuffer, kCount> buffers_;
};

const BatchOptions& checked(const BatchOptions& options) {
  if (options.pages_per_batch < 1)
    detail::refuse("pages_per_batch is {}; it must be positive", options.pages_per_batch);
  if (!options.plan.images_per_sample.empty()) detail::refuse("images_per_sample must be empty: each page is a sample");
  if (options.stream != nullptr && !options.gpu) detail::refuse("a stream is given, but no gpu");
  return options;
}

std::unique_ptr<OutputSlots> make_slots(const BatchOptions& options) {
  if (options.gpu) return detail::make_device_slots(*options.gpu, options.stream);
  return std::make_unique<HostSlots>(options.threads);
}

io::ListOptions list_options(const Recipe& recipe, const BatchOptions& options) {
  return {.decode = options.decode,
          .pages = options.pages,
          .threads = options.threads,
          .keep_going = options.keep_going,
          .check = [&](Size size) {
            io::check_page_bytes(make_plan(recipe, {&size, 1}, options.plan), options.max_page_bytes);
          }};
}

io::PoolLimits pool_limits(const BatchOptions& options) {
  const int threads = io::thread_count(options.threads);
  return {.threads = threads, .items = options.pages_per_batch + std::size_t{2} * threads};
}

}  // namespace

class BatchStream::State {
 public:
  State(const Recipe& recipe, const std::vector<std::filesystem::path>& inputs, const BatchOptions& options)
      : recipe_(recipe),
        options_(checked(options)),
        slots_(make_slots(options)),
        list_(io::list_pages(inputs, list_options(recipe, options))),
        decoder_(
            list_.pages.size(), pool_limits(options), [this](std::size_t i, int) { return list_.pages[i].decode(); },
            [this](std::size_t i) { return list_.pages[i].pixel_bytes(); }) {
    start_next();
  }

  ~State() { stopping_ = true; }

  std::optional<Batch> next() {
    if (!ahead_.valid()) return std::nullopt;
    Produced produced = ahead_.get();
    std::ranges::move(produced.failures, std::back_inserter(list_.failures));
    if (!produced.batch) return std::nullopt;
    // In this order, the producer waits for the consumer's work on the earlier batch, and for nothing later.
    const int filled = std::exchange(slot_, (slot_ + 1) % OutputSlots::kCount);
    slots_->take_back(slot_);
    slots_->lend(filled);
    start_next();
    return std::move(produced.batch);
  }

  [[nodiscard]] const io::PageList& list() const { return list_; }

 private:
  struct Produced {
    std::optional<Batch> batch;
    std::vector<BatchFailure> failures;
  };

  void start_next() { ahead_ = std::async(std::launch::async, &State::produce, this, slot_); }

  Produced produce(int slot) {
    Produced produced;
    std::vector<DecodedImage> images;
    std::vector<BatchPage> pages;
    while (std::ssize(images) < options_.pages_per_batch && taken_ < list_.pages.size()) {
      if (stopping_) return {};
      const io::InputPage& page = list_.pages[taken_++];
      try {
        images.push_back(decoder_.take());
        pages.push_back({page.source(), page.number(), std::move(images.back().warnings)});
      } catch (const DecodeError& error) {
        if (!options_.keep_going) throw;
        produced.failures.push_back(page.failure(error.what()));
      }
    }
    if (images.empty()) return produced;

    std::vector<Size> sizes;
    std::vector<ImageView> views;
    for (const DecodedImage& image : images) {
      sizes.push_back(image.size);
      views.push_back(image.view());
    }
    const Plan plan = make_plan(recipe_, sizes, options_.plan);
    io::check_page_bytes(plan, options_.max_page_bytes);
    produced.batch = Batch{plan, slots_->fill(slot, plan, views), std::move(pages)};
    return produced;
  }

  const Recipe recipe_;
  const BatchOptions options_;
  const std::unique_ptr<OutputSlots> slots_;
  io::PageList list_;  ///< Only the caller's thread touches its failures.
  io::OrderedPool<DecodedImage> decoder_;
  std::size_t taken_ = 0;
  int slot_ = 0;  ///< The one that `ahead_` fills.
  std::atomic<bool> stopping_ = false;
  std::future<Produced> ahead_;  ///< Last, since its destructor waits for a thread that uses the others.
};

BatchStream::BatchStream(const Recipe& recipe, const std::vector<std::filesystem::path>& inputs,
                         const BatchOptions& options)
    : state_(std::make_unique<State>(recipe, inputs, options)) {}
BatchStream::BatchStream(BatchStream&&) noexcept = default;
BatchStream& BatchStream::operator=(BatchStream&&) noexcept = default;
BatchStream::~BatchStream() = default;

std::optional<Batch> BatchStream::next() { return state_->next(); }
std::size_t BatchStream::page_count() const { return state_->list().pages.size(); }
const std::vector<BatchFailure>& BatchStream::failures() const { return state_->list().failures; }
const std::vector<std::string>& BatchStream::notes() const { return state_->list().notes; }

}  // namespace tilefeed
