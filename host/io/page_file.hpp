// An opened image or document. `Document` is its public face.
#pragma once

#include <optional>

#include "io/animation.hpp"

namespace tilefeed::io {

/// The longest side of a page in a file. The time and memory of a resize grow with the sides, however few the pixels.
inline constexpr int kMaxFileSide = 1 << 20;

struct FileOptions {
  DecodeOptions decode{};
  PdfOptions pdf{};

  /// @throws std::invalid_argument
  void check() const;
};

/// Any thread may use it. Pages count from 0. Every DecodeError names the file and, if there are several, the page.
class PageFile {
 public:
  /// Opens the file at a path.
  PageFile(std::string path, FileOptions options);
  /// Reads `content`, which `owner` or else the caller keeps alive. `name` is for messages, and may be empty.
  PageFile(std::string name, std::string_view content, std::shared_ptr<const void> owner, FileOptions options);
  PageFile(const PageFile&) = delete;
  PageFile& operator=(const PageFile&) = delete;
  ~PageFile();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Empty unless the file is in memory.
  [[nodiscard]] std::string_view content() const { return content_; }
  [[nodiscard]] int page_count() const { return static_cast<int>(headers_.size()); }
  [[nodiscard]] Size page_size(int page) const;
  /// Whether pages are much cheaper when one thread decodes several in a row, and says so in `PageRequest::following`.
  [[nodiscard]] bool gains_from_runs() const;
  /// Without `following`, a thread that goes through the pages in order is expected to go on.
  [[nodiscard]] DecodedImage decode(int page, PageRequest request = {}) const;

  /// For the file as a clip. Its frames have the size of its first page as stored, since no tag turns them.
  /// Both throw DecodeError unless it is a GIF, a WebP or a PNG.
  [[nodiscard]] std::pair<Size, Timing> time_frames() const;
  void play(const TakeFrame& take) const;

 private:
  template <class Work>
  auto with_source(const Work& work) const;
  [[nodiscard]] const Animator& animator() const;
  void open_path();
  void open_content();
  [[nodiscard]] ReadOptions read_options(PageRequest request) const;
  [[nodiscard]] DecodedImage read_stored(int page, PageRequest request) const;
  [[nodiscard]] int orientation(const Header& header) const;
  /// Why a page cannot be read, or nothing.
  [[nodiscard]] std::optional<std::string> fault_of(const Header& header) const;
  [[nodiscard]] const Header& checked_header(int page) const;
  /// Runs `work`, and adds the file and the page to its errors.
  template <class Work>
  auto named(int page, const Work& work) const;

  std::string name_;
  FileOptions options_;
  std::uint64_t id_;

  // The bytes are in the first of the following three that is set.
  std::string absolute_path_;  ///< A change of directory then does no harm.
  Descriptor anonymous_;       ///< For a renderer, which cannot read this process's memory.
  std::string_view content_;

  std::shared_ptr<const void> owner_;
  const Codec* codec_ = nullptr;
  std::vector<Header> headers_;
};

}  // namespace tilefeed::io
