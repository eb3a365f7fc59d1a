#include "io/batches/page_list.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>

#include "base/error.hpp"
#include "base/system.hpp"

namespace tilefeed::io {
namespace {

namespace fs = std::filesystem;

/// With fewer for each, a long document would leave the other shards idle.
constexpr std::size_t kLeastFilesPerShard = 4;

const ListOptions& checked_for_list(const ListOptions& options) {
  options.file.check();
  for (const auto [first, last] : options.pages) {
    if (first < 1 || last < first)
      detail::refuse("pages {}-{}: a range starts at 1 or later, and ascends", first, last);
  }
  if (options.shard < 0 || options.shard >= options.shards) {
    detail::refuse("there is no shard {} of {}; they count from 0", options.shard, options.shards);
  }
  return options;
}

Listed checked_page(InputPage page, const ListOptions& options) {
  try {
    page.size = page.file->page_size(page.number - 1);
    if (options.count_tokens) page.tokens = options.count_tokens(page.size);
    return page;
  } catch (const DecodeError& error) {
    return page.failure(error.what());
  } catch (const std::invalid_argument& error) {
    return page.failure(fmt::format("{}: {}", page.name(), error.what()));
  } catch (const std::bad_alloc&) {
    return page.out_of_memory();
  }
}

std::vector<int> numbers_in(const std::vector<PageRange>& ranges, int count) {
  std::vector<int> numbers;
  for (int number = 1; number <= count; ++number) {
    const auto holds = [number](PageRange range) { return range.first <= number && number <= range.last; };
    if (ranges.empty() || std::ranges::any_of(ranges, holds)) numbers.push_back(number);
  }
  return numbers;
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

std::shared_ptr<const PageFile> open_input(const Input& input, const FileOptions& options) {
  if (input.file) return input.file;
  if (input.content) return std::make_shared<PageFile>(input.name, *input.content, input.content, options);
  return std::make_shared<PageFile>(input.name, options);
}

}  // namespace

InputFeed feed_of(std::vector<std::string> paths) {
  return [paths = std::move(paths), next = std::size_t{0}]() mutable -> std::optional<Input> {
    if (next == paths.size()) return std::nullopt;
    return Input{std::move(paths[next++])};
  };
}

PageLister::PageLister(InputFeed feed, ListOptions options)
    : feed_(std::move(feed)), options_(std::move(options)), pool_(thread_count(checked_for_list(options_).threads)) {}

void PageLister::find_candidates(std::size_t count) {
  while (unopened_.size() < count && feed_) {
    if (!folder_entries_.empty()) {
      const FolderEntry& entry = folder_entries_.front();
      unopened_.push_back({Candidate::Kind::in_folder, {entry.path}, inputs_ - 1, entry.error, entry.is_file});
      folder_entries_.pop_front();
    } else if (end_of_folder_) {
      unopened_.push_back(*std::exchange(end_of_folder_, {}));
    } else if (std::optional<Input> input = feed_(); !input) {
      feed_ = nullptr;
    } else if (std::error_code reported_by_the_decoder;
               !input->file && !input->content && fs::is_directory(input->name, reported_by_the_decoder)) {
      folder_entries_ = walk(input->name);
      end_of_folder_ = {Candidate::Kind::end_of_folder, std::move(*input), inputs_++};
    } else {
      unopened_.push_back({Candidate::Kind::named, std::move(*input), inputs_++});
    }
  }
}

void PageLister::open_ahead() {
  const std::size_t shards = options_.shards;
  if (!shards_split_files_) {
    find_candidates(kLeastFilesPerShard * shards);
    shards_split_files_ = unopened_.size() < kLeastFilesPerShard * shards;
  }
  const std::size_t ahead = std::size_t{4} * thread_count(options_.threads);
  for (find_candidates(1); opening_.size() < ahead && !unopened_.empty(); find_candidates(1)) {
    Candidate candidate = std::move(unopened_.front());
    unopened_.pop_front();
    if (candidate.kind != Candidate::Kind::end_of_folder) {
      candidate.turn = static_cast<int>((options_.shard + shards - files_++ % shards) % shards);
      const bool is_ours = candidate.turn == 0 || *shards_split_files_;
      // Of another shard's file it matters only that its folder is not empty.
      if (is_ours) pool_.add({[this, candidate] { return list_file(candidate); }});
      if (!is_ours && candidate.kind == Candidate::Kind::named) continue;
    }
    opening_.push_back(std::move(candidate));
  }
}

std::vector<Listed> PageLister::select_pages(const std::shared_ptr<const PageFile>& file,
                                             const Candidate& candidate) const {
  const int count = file->page_count();
  const std::optional<std::vector<int>>& chosen = candidate.input.numbers;
  const std::vector<int> numbers = chosen ? *chosen : numbers_in(options_.pages, count);
  const std::size_t parts = shards_split_files_ == true ? options_.shards : 1;
  const auto start_of = [&](std::size_t part) { return (numbers.size() * part + parts - 1) / parts; };
  std::vector<Listed> listed;
  for (std::size_t at = start_of(candidate.turn); at < start_of(candidate.turn + 1); ++at) {
    listed.push_back(checked_page({.file = file, .number = numbers[at], .input = candidate.input_index}, options_));
  }

  const auto past = std::ranges::find_if(options_.pages, [count](PageRange range) { return range.first > count; });
  if (chosen || past == options_.pages.end()) return listed;
  std::string message = fmt::format("{}: there is no page {}; it has {}", file->name(), past->first, count);
  if (numbers.empty()) return {candidate.failure(std::move(message))};
  listed.emplace_back(Note{std::move(message)});
  return listed;
}

/// A file that was found in a folder and is not an image gives nothing.
std::vector<Listed> PageLister::list_file(const Candidate& candidate) const {
  const std::string& name = candidate.input.name;
  if (candidate.error) return {candidate.failure(fmt::format("{}: {}", name, candidate.error.message()))};
  if (!candidate.input.error.empty()) return {candidate.failure(fmt::format("{}: {}", name, candidate.input.error))};
  if (!candidate.is_file) return {};
  try {
    return select_pages(open_input(candidate.input, options_.file), candidate);
  } catch (const DecodeError& refusal) {
    if (candidate.kind == Candidate::Kind::in_folder && !has_image_extension(name) && !starts_like_an_image(name))
      return {};
    return {candidate.failure(refusal.what())};
  }
}

void PageLister::end_folder(const Candidate& folder) {
  const std::size_t passed_over = std::exchange(passed_over_, 0);
  if (!std::exchange(folder_has_any_, false)) {
    if (options_.shard == 0)
      listed_.emplace_back(folder.failure(folder.input.name + ": the folder holds no image or document"));
  } else if (passed_over != 0) {
    const std::string others = passed_over == 1 ? "" : fmt::format(" and {} more", passed_over - 1);
    listed_.emplace_back(Note{fmt::format("passed over {}{}: not an image or document", first_passed_over_, others)});
  }
}

std::optional<Listed> PageLister::next() {
  while (listed_.empty()) {
    open_ahead();
    if (opening_.empty()) return std::nullopt;
    const Candidate candidate = std::move(opening_.front());
    opening_.pop_front();
    if (candidate.kind == Candidate::Kind::end_of_folder) {
      end_folder(candidate);
      continue;
    }
    std::vector<Listed> part =
        candidate.turn == 0 || shards_split_files_ == true ? pool_.take() : std::vector<Listed>();
    if (candidate.kind == Candidate::Kind::in_folder) {
      if (!part.empty() || candidate.turn != 0) {
        folder_has_any_ = true;
      } else if (passed_over_++ == 0) {
        first_passed_over_ = candidate.input.name;
      }
    }
    // What concerns a whole file is said by one shard.
    const auto is_said_by_another = [&](const Listed& each) {
      const auto* failure = std::get_if<Failure>(&each);
      return candidate.turn != 0 &&
             (std::holds_alternative<Note>(each) || (failure != nullptr && failure->number == 0));
    };
    std::erase_if(part, is_said_by_another);
    std::ranges::move(part, std::back_inserter(listed_));
  }
  Listed first = std::move(listed_.front());
  listed_.pop_front();
  return first;
}

PageList list_pages(std::vector<std::string> paths, const ListOptions& options, bool keep_going) {
  PageLister lister(feed_of(std::move(paths)), options);
  PageList list;
  while (std::optional<Listed> listed = lister.next()) {
    if (auto* page = std::get_if<InputPage>(&*listed)) {
      list.pages.push_back(std::move(*page));
    } else if (auto* failure = std::get_if<Failure>(&*listed)) {
      if (!keep_going) throw DecodeError(failure->message);
      list.failures.push_back(std::move(*failure));
    } else {
      list.notes.push_back(std::move(std::get<Note>(*listed).text));
    }
  }
  return list;
}

int thread_count(int threads) {
  if (threads < 0) detail::refuse("the thread count is {}; it must be positive, or 0 for all CPUs", threads);
  return threads != 0 ? threads : detail::usable_cpus();
}

}  // namespace tilefeed::io
