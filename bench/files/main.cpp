// `tilefeed preprocess` from files to files: its peak memory, and its time against decoding and writing alone.
#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <optional>

#include "io/atomic_file.hpp"
#include "io/batches/ordered_pool.hpp"
#include "tilefeed/tilefeed.hpp"

namespace tilefeed::bench {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr int kThreads = 2;
constexpr int kTimedPages = 20;
constexpr int kRounds = 5;

/// Limits the process to two CPUs, so that a third thread, here or in the tool, has no CPU of its own.
void keep_to_two_cpus() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) throw std::runtime_error("cannot read the affinity mask");
  for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&cpus) > kThreads; --cpu) CPU_CLR(cpu, &cpus);
  if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) throw std::runtime_error("cannot set the affinity mask");
}

class Scratch {
 public:
  explicit Scratch(const fs::path& parent) : path_(parent / "tilefeed-bench-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create a folder in " + parent.string());
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string file(int number) const { return fmt::format("{}/{}", path_, number); }

 private:
  std::string path_;
};

void fill_with_pages(const Scratch& folder, const fs::path& page, int count) {
  fs::copy_file(page, folder.file(0));
  for (int i = 1; i < count; ++i) fs::create_hard_link(folder.file(0), folder.file(i));
}

/// Returns the tool's peak of resident memory, in MB.
double run_tool(const Words& arguments, int expected_status = 0) {
  Words words{TILEFEED_TOOL, "preprocess", "--device", "cpu", "--threads", std::to_string(kThreads)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  if (expected_status != 0) posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  rusage usage{};
  if (error != 0 || wait4(child, &status, 0, &usage) != child || !WIFEXITED(status) ||
      WEXITSTATUS(status) != expected_status) {
    throw std::runtime_error(TILEFEED_TOOL " failed");
  }
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

void print_memory(const fs::path& page, const fs::path& parent) {
  const auto peak = [&](int pages, const std::string& name, const std::string& flag) {
    const Scratch inputs(parent);
    const Scratch outputs(parent);
    fill_with_pages(inputs, page, pages);
    Words arguments{inputs.path(), "--no-split", "-o", outputs.path() + "/" + name};
    if (!flag.empty()) arguments.push_back(flag);
    if (flag != "--keep-going") return run_tool(arguments);
    fs::copy_file(page, inputs.file(pages));
    fs::resize_file(inputs.file(pages), fs::file_size(page) / 2);
    return run_tool(arguments, 1);
  };
  fmt::print("{:<40}{:>12}{:>13}\n", "Peak memory with --no-split, MB", "100 pages", "1,000 pages");
  for (const auto& [name, flag] : {std::pair{"folder/", ""},
                                   {"one.safetensors", ""},
                                   {"one.safetensors", "--padded"},
                                   {"one.safetensors", "--keep-going"}}) {
    fmt::print("{:<40}{:>12.1f}{:>13.1f}\n", fmt::format("-o {} {}", name, flag), peak(100, name, flag),
               peak(1000, name, flag));
  }
}

/// All that the tool does but the preprocessing, with its decoder and its way of writing.
void decode_and_write(const Scratch& inputs, const Scratch& outputs, std::size_t page_bytes, bool one_file) {
  std::optional<io::AtomicFile> whole;
  if (one_file) whole.emplace(outputs.file(0)).reserve(page_bytes * kTimedPages);
  using Syncing = std::future<std::unique_ptr<io::AtomicFile>>;
  const auto work = [&](std::size_t i) {
    static_cast<void>(decode_image(inputs.file(static_cast<int>(i))));
    thread_local std::vector<std::byte> tensor;
    tensor.resize(page_bytes, std::byte{0x3f});
    if (whole) {
      whole->write_at(page_bytes * i, tensor);
      return Syncing();
    }
    auto file = std::make_unique<io::AtomicFile>(outputs.file(static_cast<int>(i)));
    file->reserve(page_bytes);
    file->write(tensor);
    return std::async(std::launch::async, [file = std::move(file)]() mutable {
      file->sync();
      return std::move(file);
    });
  };
  io::OrderedPool<Syncing> pool(kThreads, std::size_t{4} * kThreads);
  for (int i = 0; i < kTimedPages; ++i) pool.add({[&work, i] { return work(i); }, 1});
  for (int i = 0; i < kTimedPages; ++i) {
    if (Syncing file = pool.take(); file.valid()) file.get()->commit();
  }
  if (whole) whole->commit();
}

/// Returns the time in milliseconds per page. `job` writes into a new folder, which is removed afterwards.
template <class Job>
double timed(const fs::path& parent, const Job& job) {
  const Scratch outputs(parent);
  const auto start = std::chrono::steady_clock::now();
  job(outputs);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() / kTimedPages;
}

void print_times(const fs::path& page, const fs::path& parent) {
  const Scratch inputs(parent);
  fill_with_pages(inputs, page, kTimedPages);
  const std::size_t bytes = make_plan(Recipe::smolvlm(), std::array{read_image_size(page)}).output_bytes();
  for (const std::string name : {"folder/", "one.safetensors"}) {
    const auto alone = [&](const Scratch& outputs) { decode_and_write(inputs, outputs, bytes, !name.ends_with('/')); };
    const auto tool = [&](const Scratch& outputs) { run_tool({inputs.path(), "-o", outputs.path() + "/" + name}); };
    double alone_ms = 0;
    double tool_ms = 0;
    std::vector<double> ratios;
    for (int round = 0; round < kRounds; ++round) {
      // In this order, each follows itself as often as the other, and a drift falls on both alike.
      const std::array ms{timed(parent, alone), timed(parent, tool), timed(parent, tool), timed(parent, alone)};
      alone_ms += (ms[0] + ms[3]) / (2 * kRounds);
      tool_ms += (ms[1] + ms[2]) / (2 * kRounds);
      ratios.push_back((ms[1] + ms[2]) / (ms[0] + ms[3]));
    }
    fmt::print("{:<40}{:>12.1f}{:>13.1f}{:>8.2f}   {:.2f} to {:.2f}\n",
               fmt::format("{} -o {}", page.filename().string(), name), alone_ms, tool_ms, tool_ms / alone_ms,
               std::ranges::min(ratios), std::ranges::max(ratios));
  }
}

}  // namespace
}  // namespace tilefeed::bench

int main(int argc, char** argv) try {
  using namespace tilefeed::bench;
  const Words words(argv + 1, argv + argc);
  if (words.size() < 3 || (words[0] != "all" && words[0] != "memory" && words[0] != "time")) {
    fmt::print(stderr, "usage: tilefeed_files_bench all|memory|time FOLDER IMAGE...\nIt needs 6 GB in FOLDER.\n");
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  keep_to_two_cpus();
  // Memory is measured first, since a child's peak starts from its parent's.
  if (words[0] != "time") print_memory(words[2], words[1]);
  if (words[0] == "memory") return 0;
  fmt::print("{:<40}{:>12}{:>13}{:>8}   Range of the rounds\n", "Mean ms a page, on two threads", "Alone", "End to end",
             "Ratio");
  for (std::size_t i = 2; i < words.size(); ++i) print_times(words[i], words[1]);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "tilefeed_files_bench: {}\n", error.what());
  return 1;
}
