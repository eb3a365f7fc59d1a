#include <benchmark/benchmark.h>
#include <getopt.h>

#include <array>
#include <cstdio>
#include <stdexcept>

#include "bench/cpu/rows.hpp"
#include "cpu/instruction_sets.hpp"

namespace {

void print_help() {
  std::puts(
      "Times tilefeed's CPU back end, after checking each output against the reference.\n"
      "Rows are named MODEL/PAGES/DTYPE/LAYOUT/..., memory/... and scale/... Exits with 1 if a row fails.\n\n"
      "  --target NAME  use this instruction set (AVX2, AVX2_VNNI, AVX3...), and not the best\n"
      "  --page FILE    also time this image, as smolvlm/page\n");
  benchmark::PrintDefaultHelp();
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv, print_help);
  const std::array<option, 3> options{
      {{"target", required_argument, nullptr, 't'}, {"page", required_argument, nullptr, 'p'}, {}}};
  std::string page;
  for (int flag = 0; (flag = getopt_long(argc, argv, "", options.data(), nullptr)) != -1;) {
    if (flag == '?') return 2;
    if (flag == 't') tilefeed::detail::cpu::use_instruction_set(optarg);
    if (flag == 'p') page = optarg;
  }
  if (benchmark::ReportUnrecognizedArguments(argc - optind + 1, argv + optind - 1)) return 2;

  const std::string target = tilefeed::detail::cpu::instruction_set();
  std::printf("The CPU back end on %s.\n", target.c_str());
  benchmark::AddCustomContext("target", target);
  tilefeed::bench::add_cpu_rows(page);
  return tilefeed::bench::run_cpu_rows() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
