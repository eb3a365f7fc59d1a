// What the tool tells its user on standard error.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace tilefeed::cli {

/// Control characters become \xNN, so that a file's name cannot move the cursor or start a line.
std::string printable(std::string_view text);

/// Prints "tilefeed: " and the message on one line, with control characters escaped. A very long one loses its middle.
void say(std::string_view message);

struct ProgressCounts {
  std::size_t total = 0;
  std::size_t done = 0;
  std::size_t skipped = 0;  ///< How many of `done` were skipped. They take no time, so the rate leaves them out.
};

/// The counts, the rate, the time left and, if there is room, a bar, in fewer than `columns` characters.
std::string progress_line(const ProgressCounts& counts, double seconds, std::size_t columns);

/// Keeps a progress line at the foot of standard error, if that is a terminal, and erases it when destroyed.
class Progress {
 public:
  explicit Progress(std::size_t pages);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void advance(bool skipped);
  /// `say`, above the progress line.
  void say(std::string_view message);

 private:
  using Clock = std::chrono::steady_clock;

  void draw();
  void erase();

  bool on_terminal_;
  ProgressCounts counts_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_at_;
  std::size_t drawn_columns_ = 0;
};

}  // namespace tilefeed::cli
