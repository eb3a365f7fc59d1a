// Which instruction sets the kernels can use on this machine, and a way for tests and benchmarks to pick one.
#pragma once

#include <string>
#include <vector>

namespace tilefeed::detail::cpu {

/// Whether the machine has VNNI for vectors of this size: AVX-VNNI for 32 bytes, and AVX-512's for 64.
bool has_vnni(int vector_bytes);

/// False while `use_instruction_set` has picked one without it.
bool is_vnni_allowed();

/// Highway's name for the one in use, with `_VNNI` after it where the kernels add that.
std::string instruction_set();

/// All that the machine has and the kernels are compiled for, best first. No kernel may be running.
std::vector<std::string> instruction_sets();

/// Makes the process use one of those. No kernel may be running.
/// @throws std::invalid_argument if it is not among them.
void use_instruction_set(const std::string& name);

}  // namespace tilefeed::detail::cpu
