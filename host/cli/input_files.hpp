#pragma once

#include <sys/stat.h>

#include <set>
#include <span>

#include "base/error.hpp"
#include "cli/page.hpp"

namespace tilefeed::cli {

/// The files that a command reads, however their paths are spelled or linked, so that it writes over none of them.
class InputFiles {
 public:
  explicit InputFiles(std::span<const Page> pages, std::span<const BatchFailure> failures = {}) {
    for (std::size_t i = 0; i < pages.size(); ++i) {
      if (i == 0 || pages[i].file != pages[i - 1].file) add(pages[i].source());
    }
    for (const BatchFailure& failure : failures) add(failure.source);
  }

  void add(const std::string& path) {
    if (struct stat status{}; stat(path.c_str(), &status) == 0) identities_.emplace(status.st_dev, status.st_ino);
  }

  void refuse_as_output(const std::string& path) const {
    if (struct stat status{};
        stat(path.c_str(), &status) == 0 && identities_.contains({status.st_dev, status.st_ino})) {
      detail::refuse("{}: the output would replace its source", path);
    }
  }

 private:
  std::set<std::pair<dev_t, ino_t>> identities_;
};

}  // namespace tilefeed::cli
