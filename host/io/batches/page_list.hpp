// From the inputs that a user names to pages whose sizes are known.
#pragma once

#include <deque>
#include <functional>
#include <variant>

#include "io/batches/folders.hpp"
#include "io/batches/input_page.hpp"
#include "io/batches/ordered_pool.hpp"

namespace tilefeed::io {

struct Input {
  std::string name;  ///< The path of a file or a folder, or else what messages call `content`.
  std::shared_ptr<const std::string> content{};
  std::shared_ptr<const PageFile> file{};  ///< For one that is open already.
  std::optional<std::vector<int>>
      numbers{};        ///< The pages of `file` to take, from 1, in place of `ListOptions::pages`.
  std::string error{};  ///< Why it cannot be read, if the caller knows already. It then fails in its turn.
};

/// Gives the next input, or nothing at the end. Only the consumer's thread calls it.
using InputFeed = std::function<std::optional<Input>()>;

InputFeed feed_of(std::vector<std::string> paths);

struct ListOptions {
  FileOptions file{};
  std::vector<PageRange> pages{};
  int threads = 0;
  /// Gives a page's image tokens, or throws std::invalid_argument to refuse it. Called on several threads.
  std::function<std::int64_t(Size)> count_tokens{};
  int shard = 0;
  int shards = 1;
};

/// What is passed over without being a failure, in one line.
struct Note {
  std::string text;
};

using Listed = std::variant<InputPage, Failure, Note>;

/// Reads the header of every file, and of every file under a folder, a few files ahead. Each input gives a page or a
/// failure. Shards take turns with the files. If those are too few to share out, each takes a part of every file.
class PageLister {
 public:
  /// @throws std::invalid_argument for a bad option.
  PageLister(InputFeed feed, ListOptions options);

  /// Nothing at the end.
  std::optional<Listed> next();

 private:
  struct Candidate {
    enum class Kind { named, in_folder, end_of_folder };
    Kind kind = Kind::named;
    Input input;
    std::size_t input_index = 0;
    std::error_code error{};
    bool is_file = true;
    int turn = 0;  ///< Of the shards, the one that takes the first page is 0, the next 1, and so on.

    /// Of the whole file or folder.
    [[nodiscard]] Failure failure(std::string message) const {
      return {{input.name, 0, std::move(message)}, input_index};
    }
  };

  /// Adds candidates to `unopened_` until it has `count` or the inputs end.
  void find_candidates(std::size_t count);
  void open_ahead();
  [[nodiscard]] std::vector<Listed> list_file(const Candidate& candidate) const;
  [[nodiscard]] std::vector<Listed> select_pages(const std::shared_ptr<const PageFile>& file,
                                                 const Candidate& candidate) const;
  void end_folder(const Candidate& folder);

  InputFeed feed_;  ///< Empty once it has ended.
  const ListOptions options_;
  std::size_t inputs_ = 0;
  std::size_t files_ = 0;
  std::optional<bool> shards_split_files_;

  std::deque<FolderEntry> folder_entries_;
  std::optional<Candidate> end_of_folder_;
  std::deque<Candidate> unopened_;
  std::deque<Candidate> opening_;
  std::deque<Listed> listed_;

  // Of the folder whose files are being listed.
  bool folder_has_any_ = false;
  std::size_t passed_over_ = 0;
  std::string first_passed_over_;

  OrderedPool<std::vector<Listed>> pool_;  ///< Last, since its threads use the others.
};

struct PageList {
  std::vector<InputPage> pages;
  std::vector<BatchFailure> failures;
  std::vector<std::string> notes;
};

/// All that a PageLister gives.
/// @throws DecodeError for the first failure, unless `keep_going`.
PageList list_pages(std::vector<std::string> paths, const ListOptions& options, bool keep_going = false);

/// `threads`, or for 0 the CPUs that the process may use.
int thread_count(int threads);

}  // namespace tilefeed::io
