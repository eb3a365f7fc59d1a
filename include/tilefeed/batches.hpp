// Files, folders and documents to batches of tensors. Link `tilefeed::io` for this.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tilefeed/decode.hpp"
#include "tilefeed/plan.hpp"

struct CUstream_st;

namespace tilefeed {

/// Page numbers, which count from 1. Both ends are included.
struct PageRange {
  int first = 1;
  int last = std::numeric_limits<int>::max();
};

struct BatchOptions {
  int pages_per_batch = 8;  ///< Only the last batch has fewer, unless tokens are limited too.
  PlanOptions plan{};       ///< Each page is a sample, so `images_per_sample` must be empty.
  DecodeOptions decode{};
  std::vector<PageRange> pages{};  ///< Taken from every file, in the file's order. Empty means all.
  /// The device that the batches stay on. Nothing means the CPU back end and host memory.
  std::optional<int> gpu{};
  CUstream_st* stream = nullptr;  ///< The stream of `gpu` on which you use the batches.
  /// How many threads decode pages and, without `gpu`, how many preprocess them. 0 means the CPUs that the process may
  /// use.
  int threads = 0;
  bool keep_going = false;  ///< Leave out a bad file or page, and add it to `failures()`, instead of throwing.
  /// A page with a larger tensor is refused from its header.
  std::size_t max_page_bytes = std::size_t{1} << 32;
};

/// More options for a BatchStream.
struct SourceOptions {
  /// A batch ends before the page that would take it past this many image tokens, or at `pages_per_batch`. A page with
  /// more is a batch of its own. 0 means no limit.
  std::int64_t tokens_per_batch = 0;
  /// The most that the pages decoded ahead may take, beside those of the batch being made. One page may always run.
  std::size_t memory_bytes = std::size_t{1} << 30;
  PdfOptions pdf{};
  /// Streams with the same inputs, and each `shard` from 0 to `shards - 1`, give every page once between them.
  int shard = 0;
  int shards = 1;
};

struct BatchPage {
  std::filesystem::path source;
  int number = 1;  ///< The page's number in its file, from 1.
  std::vector<DecodeWarning> warnings;
};

struct Batch {
  Plan plan;
  /// The plan's output, with all its tensors, which the BatchStream owns. It is valid until the next call of `next` or
  /// the BatchStream's end. On a GPU, work queued on `BatchOptions::stream` before then may use it, however late it
  /// runs.
  std::span<const std::byte> pixel_values;
  std::vector<BatchPage> pages;  ///< One for each of `plan.images()`.
};

struct BatchFailure {
  std::filesystem::path source;
  int number = 0;       ///< The page, from 1; 0 for the whole file or folder.
  std::string message;  ///< Names the file, the page and the cause.
};

/// Gives the pages of its inputs as batches, in order. A pool of threads decodes ahead, and the next batch is uploaded
/// and computed while you use this one. Memory holds two batches and a bounded queue of decoded pages.
/// Move-only. Use each instance from one thread at a time.
class BatchStream {
 public:
  /// Each input is a file, or a folder whose images and documents are taken in natural order. Reads every header.
  /// @throws DecodeError for a bad header or a refused page, unless `keep_going`; std::invalid_argument; CudaError.
  BatchStream(const Recipe& recipe, const std::vector<std::filesystem::path>& inputs, const BatchOptions& options = {});
  BatchStream(const Recipe& recipe, const std::vector<std::filesystem::path>& inputs, const BatchOptions& options,
              const SourceOptions& source);
  BatchStream(BatchStream&&) noexcept;
  BatchStream& operator=(BatchStream&&) noexcept;
  /// Waits for the pages being decoded and, with a GPU, for the device.
  ~BatchStream();

  /// The next batch, or nothing at the end. With a GPU, the stream waits for the kernels but the calling thread does
  /// not.
  /// @throws DecodeError in place of the batch that has a bad page, unless `keep_going`; std::invalid_argument if the
  /// batch cannot be padded; CudaError. After an exception there are no more batches.
  std::optional<Batch> next();

  /// The number of pages whose headers are good.
  [[nodiscard]] std::size_t page_count() const;
  /// The failures so far: first those found in the headers, then those up to the latest batch. The list is complete
  /// once `next` has given nothing.
  [[nodiscard]] const std::vector<BatchFailure>& failures() const;
  /// What was passed over without being a failure, such as a folder's files that are not images. One line each.
  [[nodiscard]] const std::vector<std::string>& notes() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tilefeed
