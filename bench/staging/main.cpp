// Times the host's share of an upload, beside memcpy: 16 A4 pages, packed into a ring as large as the pinned one.
// It needs no GPU.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <vector>

#include "bench/pages.hpp"
#include "program/repack_crew.hpp"

namespace {

using namespace tilefeed;
using Bytes = std::vector<std::uint8_t>;

constexpr int kPages = 16;
constexpr int kRounds = 15;
constexpr std::int64_t kPagePixels = std::int64_t{bench::kA4.width} * bench::kA4.height;
constexpr std::size_t kPageBytes = 3 * kPagePixels;
constexpr std::size_t kRingPages = 5;

std::uint8_t* place_of(Bytes& ring, int page) { return ring.data() + page % kRingPages * kPageBytes; }

void stage(const std::vector<Bytes>& pages, PixelFormat format, detail::Alpha alpha, int threads, Bytes& ring) {
  std::vector<detail::StridedImage> images;
  for (const Bytes& page : pages) {
    images.push_back(detail::strided_image({page.data(), bench::kA4, format}));
    images.back().alpha = alpha;
  }
  detail::RepackCrew crew(threads);
  for (int added = 0, collected = 0; collected < kPages; ++collected) {
    for (; added < std::min<int>(collected + kRingPages, kPages); ++added) {
      crew.add(images[added], 0, kPagePixels, place_of(ring, added));
    }
    crew.collect();
  }
}

struct Row {
  std::string name;
  std::function<void()> run;
  double best_seconds = 1e9;
};

}  // namespace

int main() {
  const Bytes noise = bench::noise_pixels(bench::kA4, PixelFormat::rgb);
  Bytes wide(4 * kPagePixels, 255);
  for (std::int64_t i = 0; i < kPagePixels; ++i) std::memcpy(&wide[4 * i], &noise[3 * i], 3);
  const std::vector<Bytes> rgb(kPages, noise);
  const std::vector<Bytes> rgbx(kPages, wide);
  Bytes ring(kRingPages * kPageBytes);

  std::vector<Row> rows{{"memcpy, 1 thread", [&] {
                           for (int i = 0; i < kPages; ++i) std::memcpy(place_of(ring, i), rgb[i].data(), kPageBytes);
                         }}};
  for (const int threads : {1, detail::RepackCrew::threads_for(kPages * kPageBytes, 0)}) {
    const auto add = [&](const char* name, const std::vector<Bytes>& pages, PixelFormat format, detail::Alpha alpha) {
      rows.push_back({fmt::format("{}, {} thread{}", name, threads, threads == 1 ? "" : "s"),
                      [&pages, &ring, format, alpha, threads] { stage(pages, format, alpha, threads, ring); }});
    };
    add("RGB", rgb, PixelFormat::rgb, detail::Alpha::drop);
    add("PIL's RGBX", rgbx, PixelFormat::rgba, detail::Alpha::drop);
    add("Opaque RGBA", rgbx, PixelFormat::rgba, detail::Alpha::blend);
  }

  for (int round = 0; round < kRounds; ++round) {
    for (Row& row : rows) {
      std::ranges::fill(ring, 0);
      const auto start = std::chrono::steady_clock::now();
      row.run();
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
      row.best_seconds = std::min(row.best_seconds, took.count());
      if (std::memcmp(place_of(ring, kPages - 1), noise.data(), kPageBytes) != 0) {
        fmt::print(stderr, "{}: the staged bytes are wrong\n", row.name);
        return 1;
      }
    }
  }
  fmt::print("| Staging | GB/s of RGB | Over memcpy |\n| --- | --: | --: |\n");
  for (const Row& row : rows) {
    fmt::print("| {} | {:.1f} | {:.2f} |\n", row.name, kPages * kPageBytes / row.best_seconds / 1e9,
               rows.front().best_seconds / row.best_seconds);
  }
}
