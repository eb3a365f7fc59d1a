// usage: tilefeed_decode_bench FILE
// Prints the best times, in milliseconds, to open the file and to decode its first and its last page. race.py runs it.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>

#include "tilefeed/decode.hpp"

namespace {

template <class Work>
double best_milliseconds(const Work& work) {
  constexpr int kRuns = 9;
  using Clock = std::chrono::steady_clock;
  Clock::duration best = Clock::duration::max();
  for (int run = 0; run < kRuns; ++run) {
    const Clock::time_point start = Clock::now();
    static_cast<void>(work());
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double, std::milli>(best).count();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: tilefeed_decode_bench FILE");
  const tilefeed::Document document(argv[1]);
  std::printf("%f %f %f\n", best_milliseconds([&] { return tilefeed::Document(argv[1]); }),
              best_milliseconds([&] { return document.decode(0); }),
              best_milliseconds([&] { return document.decode(document.page_count() - 1); }));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
