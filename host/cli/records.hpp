// What ties an output to its source: its name in a folder, and the record in it.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/page.hpp"

namespace tilefeed::cli {

/// A name for each page, without an extension, that follows from its source's absolute path and its number alone.
/// No two are equal, even to a file system that ignores case: a page that comes again gets a count.
std::vector<std::string> output_names(std::span<const io::InputPage> pages);

struct Record {
  std::string json;
  bool identifies_sources = true;  ///< False if a source is a pipe, whose content cannot be read again.

  /// The record as the first release wrote it. That one had no version entry, and for CLIP and SigLIP it did not read
  /// `image_seq_length`, which changes only the count of tokens.
  [[nodiscard]] std::string as_first_release() const;
};

/// Makes the records of a run. Several threads may use it at once.
class Records {
 public:
  Records(std::span<const io::InputPage> pages, const ModelOptions& model, const io::FileOptions& file);

  /// Reads every source now, on several threads.
  void read_sources(int threads);
  /// The record for an output that holds `pages`. The first call that involves a source reads that whole file.
  [[nodiscard]] Record of(std::span<const io::InputPage> pages);

 private:
  struct Digest {
    std::uintmax_t bytes = 0;
    std::uint32_t crc32 = 0;
  };
  struct Source {
    std::once_flag read;
    std::string absolute_path;
    std::optional<Digest> digest;
  };

  const Source& source_of(const std::string& path);
  static std::optional<Digest> digest_of(const std::filesystem::path& path);

  std::string settings_;
  std::map<std::string, Source> sources_;
};

}  // namespace tilefeed::cli
