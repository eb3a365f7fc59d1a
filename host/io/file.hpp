#pragma once

#include <cstdio>
#include <memory>

namespace tilefeed::io {

struct FileCloser {
  void operator()(std::FILE* file) const noexcept { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

}  // namespace tilefeed::io
