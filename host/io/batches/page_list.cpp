#include "io/batches/page_list.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>

#include "base/error.hpp"
#include "base/system.hpp"
#include "io/batches/folders.hpp"
#include "io/batches/ordered_pool.hpp"
#include "io/codec.hpp"
#include "plan/batch.hpp"

namespace tilefeed::io {
namespace {

namespace fs = std::filesystem;

struct Candidate {
  FolderEntry entry;
  bool in_folder = false;
};

void add_page(PageList& list, const fs::path& path, const Document& document, int number, const ListOptions& options) {
  try {
    InputPage page(path, document, number);
    try {
      if (options.check) options.check(page.size());
    } catch (const std::invalid_argument& error) {
      throw DecodeError(fmt::format("{}: {}", page.name(), error.what()));
    }
    list.pages.push_back(std::move(page));
  } catch (const DecodeError& error) {
    list.failures.push_back({path, document.page_count() == 1 ? 0 : number, error.what()});
  }
}

PageList select_pages(const fs::path& path, const Document& document, const ListOptions& options) {
  PageList list;
  const int count = document.page_count();
  for (int number = 1; number <= count; ++number) {
    const auto holds = [number](PageRange range) { return range.first <= number && number <= range.last; };
    if (options.pages.empty() || std::ranges::any_of(options.pages, holds)) {
      add_page(list, path, document, number, options);
    }
  }
  const auto past = std::ranges::find_if(options.pages, [count](PageRange range) { return range.first > count; });
  if (past == options.pages.end()) return list;
  std::string message = fmt::format("{}: there is no page {}; it has {}", path.string(), past->first, count);
  if (list.pages.empty() && list.failures.empty()) {
    list.failures.push_back({path, 0, std::move(message)});
  } else {
    list.notes.push_back(std::move(message));
  }
  return list;
}

/// Judges by the file's first bytes, however damaged the rest is.
bool starts_like_an_image(const fs::path& path) {
  std::string head(kMagicBytes, '\0');
  head.resize(std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head)).gcount());
  try {
    codec_for(head);
    return true;
  } catch (const DecodeError&) {
    return false;
  }
}

/// A file that was found in a folder and is not an image gives neither a page nor a failure.
PageList list_file(const Candidate& candidate, const ListOptions& options) {
  const auto& [path, error, is_file] = candidate.entry;
  if (error) return {.failures = {{path, 0, fmt::format("{}: {}", path.string(), error.message())}}};
  if (!is_file) return {};
  try {
    return select_pages(path, Document(path, options.decode), options);
  } catch (const DecodeError& refusal) {
    if (candidate.in_folder && !has_image_extension(path) && !starts_like_an_image(path)) return {};
    return {.failures = {{path, 0, refusal.what()}}};
  }
}

void append(PageList& list, PageList part, bool keep_going) {
  if (!keep_going && !part.failures.empty()) throw DecodeError(part.failures.front().message);
  std::ranges::move(part.pages, std::back_inserter(list.pages));
  std::ranges::move(part.failures, std::back_inserter(list.failures));
  std::ranges::move(part.notes, std::back_inserter(list.notes));
}

/// What there is to say once a folder's `files` have been read.
PageList folder_summary(const fs::path& folder, std::size_t files, const std::vector<fs::path>& skipped) {
  if (skipped.size() == files) {
    return {.failures = {{folder, 0, folder.string() + ": the folder holds no image or document"}}};
  }
  if (skipped.empty()) return {};
  const std::string others = skipped.size() == 1 ? "" : fmt::format(" and {} more", skipped.size() - 1);
  return {.notes = {fmt::format("passed over {}{}: not an image or document", skipped.front().string(), others)}};
}

}  // namespace

InputPage::InputPage(fs::path source, Document document, int number)
    : source_(std::move(source)),
      document_(std::move(document)),
      number_(number),
      size_(document_.page_size(number - 1)) {}

std::string InputPage::name() const {
  return is_only_page() ? source_.string() : fmt::format("{}, page {}", source_.string(), number_);
}

DecodedImage InputPage::decode() const {
  DecodedImage image = document_.decode(number_ - 1);
  if (image.size != size_) throw DecodeError(name() + ": the file changed while tilefeed was running");
  return image;
}

PageList list_pages(const std::vector<fs::path>& inputs, const ListOptions& options) {
  for (const auto [first, last] : options.pages) {
    if (first < 1 || last < first)
      detail::refuse("pages {}-{}: a range starts at 1 or later, and ascends", first, last);
  }
  std::vector<Candidate> candidates;
  std::vector<std::size_t> ends;
  for (const fs::path& input : inputs) {
    if (std::error_code reported_by_the_decoder; fs::is_directory(input, reported_by_the_decoder)) {
      for (FolderEntry& entry : walk(input)) candidates.push_back({std::move(entry), true});
    } else {
      candidates.push_back({{input}});
    }
    ends.push_back(candidates.size());
  }

  OrderedPool<PageList> pool(candidates.size(), {.threads = thread_count(options.threads)},
                             [&](std::size_t i, int) { return list_file(candidates[i], options); });
  PageList list;
  std::size_t next = 0;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const std::size_t files = ends[input] - next;
    std::vector<fs::path> skipped;
    for (; next < ends[input]; ++next) {
      PageList part = pool.take();
      if (part.pages.empty() && part.failures.empty()) skipped.push_back(candidates[next].entry.path);
      append(list, std::move(part), options.keep_going);
    }
    append(list, folder_summary(inputs[input], files, skipped), options.keep_going);
  }
  return list;
}

int thread_count(int threads) {
  if (threads < 0) detail::refuse("the thread count is {}; it must be positive, or 0 for all CPUs", threads);
  return threads != 0 ? threads : detail::usable_cpus();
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
