// The command's clips: a folder of frames, or an animated file.
#pragma once

#include "cli/page.hpp"
#include "io/batches/page_source.hpp"
#include "tilefeed/video.hpp"

namespace tilefeed::cli {

class ClipFile {
 public:
  /// Reads only headers. `fps` replaces the file's own rate unless it is 0.
  /// @throws DecodeError
  ClipFile(const std::string& path, double fps, const io::FileOptions& options, int threads = 0);

  [[nodiscard]] const Clip& clip() const { return clip_; }
  /// The frames of a folder, or the one file.
  [[nodiscard]] std::span<const Page> files() const { return pages_; }

  /// Gives `take` each of `frames`, which ascend. Of a folder, it reads no other file. `source` has the threads to use.
  void read(std::span<const int> frames, const io::PageSourceOptions& source,
            const std::function<void(io::DecodedPage)>& take) const;

 private:
  Clip clip_;
  bool is_folder_;
  std::vector<Page> pages_;
};

}  // namespace tilefeed::cli
