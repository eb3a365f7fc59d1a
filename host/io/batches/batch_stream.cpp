// Three stages run at once: a pool decodes pages, one thread turns them into the next batch, and the caller uses the
// current batch.
#include <array>
#include <atomic>
#include <utility>

#include "base/error.hpp"
#include "cuda/runtime/output_slots.hpp"
#include "io/batches/page_batcher.hpp"
#include "plan/recipe_data.hpp"
#include "tilefeed/batches.hpp"
#include "tilefeed/cpu.hpp"

namespace tilefeed {
namespace {

using detail::OutputSlots;

class HostSlots final : public OutputSlots {
 public:
  explicit HostSlots(int threads) : threads_(threads) {}

  std::span<const std::byte> fill(int slot, const Plan& plan, std::span<const ImageView> images) override {
    Slot& own = slots_.at(slot);
    if (own.bytes < plan.output_bytes()) {
      own = {};
      own = {memory_.take(plan.output_bytes()), plan.output_bytes()};
    }
    const std::span output(own.memory.get(), plan.output_bytes());
    run_cpu(plan, images, output, threads_);
    return output;
  }
  // The host queues nothing: each side is done when its call returns.
  void lend(int /*slot*/) override {}
  void take_back(int /*slot*/) override {}

 private:
  struct Slot {
    std::shared_ptr<std::byte> memory;
    std::size_t bytes = 0;
  };

  int threads_;
  io::BufferPool memory_{std::nullopt, 0};
  std::array<Slot, kCount> slots_;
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

io::ListOptions list_options(const Recipe& recipe, const BatchOptions& options, const SourceOptions& source) {
  return {.file = {options.decode, source.pdf},
          .pages = options.pages,
          .threads = options.threads,
          .count_tokens = io::token_counter(recipe, options.plan, options.max_page_bytes),
          .shard = source.shard,
          .shards = source.shards};
}

}  // namespace

class BatchStream::State {
 public:
  State(const Recipe& recipe, const std::vector<std::filesystem::path>& inputs, const BatchOptions& options,
        const SourceOptions& source)
      : recipe_(recipe),
        options_(checked(options)),
        slots_(make_slots(options)),
        list_(
            io::list_pages({inputs.begin(), inputs.end()}, list_options(recipe, options, source), options.keep_going)),
        batcher_(io::feed_of(list_.pages),
                 {.threads = io::thread_count(options.threads),
                  .memory_bytes = source.memory_bytes,
                  .gpu = options.gpu,
                  .whiten_key = recipe.data().whitens_key},
                 {static_cast<std::size_t>(options.pages_per_batch), source.tokens_per_batch}, options.keep_going) {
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
    const io::Interruptible until_stopped([this] {
      if (stopping_) throw io::Cancelled();
    });
    io::PageBatch decoded = batcher_.next();
    if (!options_.keep_going && !decoded.failures.empty()) throw DecodeError(decoded.failures.front().message);
    Produced produced{.failures = {decoded.failures.begin(), decoded.failures.end()}};
    if (decoded.pages.empty()) return produced;

    std::vector<Size> sizes;
    std::vector<ImageView> views;
    std::vector<BatchPage> pages;
    for (auto& [page, pixels] : decoded.pages) {
      sizes.push_back(page.size);
      views.push_back(pixels.view);
      pages.push_back({page.source(), page.number, std::move(pixels.warnings)});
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
  io::PageBatcher batcher_;
  int slot_ = 0;  ///< The one that `ahead_` fills.
  std::atomic<bool> stopping_ = false;
  std::future<Produced> ahead_;  ///< Last, since its destructor waits for a thread that uses the others.
};

BatchStream::BatchStream(const Recipe& recipe, const std::vector<std::filesystem::path>& inputs,
                         const BatchOptions& options)
    : BatchStream(recipe, inputs, options, {}) {}
BatchStream::BatchStream(const Recipe& recipe, const std::vector<std::filesystem::path>& inputs,
                         const BatchOptions& options, const SourceOptions& source)
    : state_(std::make_unique<State>(recipe, inputs, options, source)) {}
BatchStream::BatchStream(BatchStream&&) noexcept = default;
BatchStream& BatchStream::operator=(BatchStream&&) noexcept = default;
BatchStream::~BatchStream() = default;

std::optional<Batch> BatchStream::next() { return state_->next(); }
std::size_t BatchStream::page_count() const { return state_->list().pages.size(); }
const std::vector<BatchFailure>& BatchStream::failures() const { return state_->list().failures; }
const std::vector<std::string>& BatchStream::notes() const { return state_->list().notes; }

}  // namespace tilefeed
