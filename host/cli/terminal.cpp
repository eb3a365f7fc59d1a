#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "base/text.hpp"

namespace tilefeed::cli {
namespace {

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
}

std::string as_clock(double seconds) {
  const long whole = std::lround(std::ceil(seconds));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const int next = i + 1 < text.size() ? static_cast<unsigned char>(text[i + 1]) : 0;
    if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {  // The C1 controls, in UTF-8.
      result += fmt::format("\\xc2\\x{:02x}", next);
      ++i;
    } else if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += text[i];
    }
  }
  return result;
}

void say(std::string_view message) { std::cerr << "tilefeed: " + printable(detail::bounded(message)) + '\n'; }

std::string progress_line(const ProgressCounts& counts, double seconds, std::size_t columns) {
  constexpr std::size_t kBarColumns = 24;
  std::string line = fmt::format("{}/{} pages", counts.done, counts.total);
  if (counts.done > counts.skipped && seconds > 0) {
    const double rate = static_cast<double>(counts.done - counts.skipped) / seconds;
    const auto left = static_cast<double>(counts.total - counts.done);
    line += fmt::format(", {:.1f} pages/s, {} left", rate, as_clock(left / rate));
  }
  const std::size_t filled = kBarColumns * counts.done / std::max<std::size_t>(counts.total, 1);
  const std::string bar = fmt::format("[{:<{}}] ", std::string(filled, '#'), kBarColumns);
  // A line that wraps cannot be drawn over.
  return bar.size() + line.size() < columns ? bar + line : line.substr(0, columns - 1);
}

Progress::Progress(std::size_t pages) : on_terminal_(isatty(STDERR_FILENO) != 0), counts_{.total = pages} { draw(); }

void Progress::advance(bool skipped) {
  ++counts_.done;
  if (skipped) ++counts_.skipped;
  if (counts_.done == counts_.total || Clock::now() - drawn_at_ >= std::chrono::milliseconds(100)) draw();
}

void Progress::say(std::string_view message) {
  erase();
  cli::say(message);
  draw();
}

void Progress::draw() {
  if (!on_terminal_) return;
  drawn_at_ = Clock::now();
  const std::size_t columns = terminal_columns();
  std::string line = progress_line(counts_, std::chrono::duration<double>(drawn_at_ - start_).count(), columns);
  drawn_columns_ = std::max(line.size(), std::min(drawn_columns_, columns - 1));
  line.resize(drawn_columns_, ' ');
  std::cerr << '\r' + line;
}

void Progress::erase() {
  if (drawn_columns_ != 0) std::cerr << '\r' + std::string(drawn_columns_, ' ') + '\r';
  drawn_columns_ = 0;
}

}  // namespace tilefeed::cli
