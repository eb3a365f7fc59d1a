#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <getopt.h>
#include <hwy/targets.h>

#include <array>
#include <cstdio>
#include <set>
#include <stdexcept>

#include "bench/cpu/rows.hpp"
#include "cpu/kernels.hpp"

namespace {

void print_help() {
  std::puts(
      "Times tilefeed's CPU back end, after checking each output against the reference.\n"
      "Rows are named MODEL/PAGES/DTYPE/LAYOUT/..., memory/... and scale/... Exits with 1 if a row fails.\n\n"
      "  --target NAME  use this instruction set, by Highway's name for it (AVX2, AVX3...), and not the best\n"
      "  --page FILE    also time this image, as smolvlm/page\n");
  benchmark::PrintDefaultHelp();
}

std::string target_in_use() { return hwy::TargetName(tilefeed::detail::cpu::best_kernels().target); }

void force_target(const std::string& name) {
  std::set<std::string> seen;
  for (std::int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left);
    hwy::GetChosenTarget().Update(hwy::SupportedTargets());
    if (target_in_use() == name) return;
    seen.insert(target_in_use());
  }
  throw std::invalid_argument(fmt::format("There is no target {}. This machine has {}.", name, fmt::join(seen, ", ")));
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv, print_help);
  const std::array<option, 3> options{
      {{"target", required_argument, nullptr, 't'}, {"page", required_argument, nullptr, 'p'}, {}}};
  std::string page;
  for (int flag = 0; (flag = getopt_long(argc, argv, "", options.data(), nullptr)) != -1;) {
    if (flag == '?') return 2;
    if (flag == 't') force_target(optarg);
    if (flag == 'p') page = optarg;
  }
  if (benchmark::ReportUnrecognizedArguments(argc - optind + 1, argv + optind - 1)) return 2;

  std::printf("The CPU back end on %s.\n", target_in_use().c_str());
  benchmark::AddCustomContext("target", target_in_use());
  tilefeed::bench::add_cpu_rows(page);
  return tilefeed::bench::run_cpu_rows() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
