#include "cpu/instruction_sets.hpp"

#include <fmt/ranges.h>
#include <hwy/targets.h>
#if HWY_ARCH_X86
#include <cpuid.h>
#endif

#include <algorithm>
#include <atomic>

#include "base/error.hpp"
#include "cpu/kernels.hpp"

namespace tilefeed::detail::cpu {
namespace {

std::atomic<bool> vnni_allowed = true;

/// `targets` are Highway's bits, and 0 stands for the machine's.
void allow(std::int64_t targets, bool vnni) {
  hwy::SetSupportedTargetsForTest(targets);
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
  vnni_allowed = vnni;
}

/// Uses each in turn until it comes to `last`, and returns their names. Without `last`, the best is in use afterwards.
std::vector<std::string> try_until(const std::string& last) {
  std::vector<std::string> names;
  allow(0, true);
  for (std::int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
    for (const bool vnni : {true, false}) {
      allow(left, vnni);
      if (std::ranges::count(names, instruction_set()) == 0) names.push_back(instruction_set());
      if (names.back() == last) return names;
    }
  }
  allow(0, true);
  return names;
}

#if HWY_ARCH_X86
struct Vnni {
  bool for_32_bytes = false;
  bool for_64_bytes = false;
};

Vnni read_vnni() noexcept {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) return {};
  const bool for_64_bytes = (ecx & bit_AVX512VNNI) != 0;
  __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx);
  return {(eax & bit_AVXVNNI) != 0, for_64_bytes};
}

const Vnni kVnni = read_vnni();  // Read once, since a virtual machine traps each CPUID.
#endif

}  // namespace

bool has_vnni([[maybe_unused]] int vector_bytes) {
#if HWY_ARCH_X86
  return vector_bytes == 64 ? kVnni.for_64_bytes : kVnni.for_32_bytes;
#else
  return false;
#endif
}

bool is_vnni_allowed() { return vnni_allowed; }

std::string instruction_set() {
  const Kernels kernels = best_kernels();
  return std::string(hwy::TargetName(kernels.target)) + (kernels.adds_vnni ? "_VNNI" : "");
}

std::vector<std::string> instruction_sets() { return try_until(""); }

void use_instruction_set(const std::string& name) {
  const std::vector<std::string> names = try_until(name);
  if (names.back() != name) refuse("there is no instruction set {}; this machine has {}", name, fmt::join(names, ", "));
}

}  // namespace tilefeed::detail::cpu
