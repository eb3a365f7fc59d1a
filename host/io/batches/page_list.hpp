// From the inputs that a user names to pages whose sizes are known.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tilefeed/batches.hpp"

namespace tilefeed::io {

/// Cheap to copy. Any thread may use it.
class InputPage {
 public:
  /// @throws DecodeError if the page's header is bad.
  InputPage(std::filesystem::path source, Document document, int number);

  [[nodiscard]] const std::filesystem::path& source() const { return source_; }
  [[nodiscard]] int number() const { return number_; }  ///< From 1.
  [[nodiscard]] bool is_only_page() const { return document_.page_count() == 1; }
  /// The source and, if it has several, the page.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] Size size() const { return size_; }
  /// An upper bound on the size of the decoded pixels.
  [[nodiscard]] std::size_t pixel_bytes() const { return std::size_t{3} * size_.width * size_.height; }

  /// @throws DecodeError
  [[nodiscard]] DecodedImage decode() const;
  [[nodiscard]] BatchFailure failure(std::string message) const {
    return {source_, is_only_page() ? 0 : number_, std::move(message)};
  }

 private:
  std::filesystem::path source_;
  Document document_;
  int number_;
  Size size_;
};

struct ListOptions {
  DecodeOptions decode{};
  std::vector<PageRange> pages{};
  int threads = 0;
  bool keep_going = false;
  /// Throws std::invalid_argument to refuse a page by its size. Called on several threads.
  std::function<void(Size)> check{};
};

struct PageList {
  std::vector<InputPage> pages;
  std::vector<BatchFailure> failures;
  std::vector<std::string> notes;
};

/// Reads the header of every file, and of every file under a folder. Each input gives a page or a failure.
/// @throws DecodeError for the first failure, unless `keep_going`; std::invalid_argument for a bad option.
PageList list_pages(const std::vector<std::filesystem::path>& inputs, const ListOptions& options);

/// `threads`, or for 0 the CPUs that the process may use.
int thread_count(int threads);

/// @throws std::invalid_argument if an image of `plan` has more than `limit` bytes of output, with its padding.
void check_page_bytes(const Plan& plan, std::size_t limit);

}  // namespace tilefeed::io
