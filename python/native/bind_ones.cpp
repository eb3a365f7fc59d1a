// Fills large runs of int64 with 1 without writing them. Idefics3's mask takes eight bytes a pixel, so writing it would
// take about as long as making the pixels. The runs become private mappings of one shared file of ones, whose pages
// the kernel copies only if the array's user writes to them.
#include <nanobind/ndarray.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/numbers.hpp"
#include "bindings.hpp"

namespace tilefeed::python {
namespace {

/// Enough for an A4 page in one mapping, as a process may have only about 65,000 mappings.
constexpr std::size_t kFileBytes = std::size_t{32} << 20;
/// Below this, a mapping saves nothing.
constexpr std::size_t kLeastMappedBytes = std::size_t{1} << 20;

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot map a mask");
}

int file_of_ones() {
  static const int descriptor = [] {
    const int file = memfd_create("tilefeed-ones", MFD_CLOEXEC);
    check(file != -1 && ftruncate(file, kFileBytes) == 0);
    void* content = mmap(nullptr, kFileBytes, PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    check(content != MAP_FAILED);
    std::fill_n(static_cast<std::int64_t*>(content), kFileBytes / sizeof(std::int64_t), 1);
    munmap(content, kFileBytes);
    return file;
  }();
  return descriptor;
}

/// A long `run` must lie in a private mapping of the caller's own, since its whole pages are replaced.
void set_to_one(const nb::ndarray<std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>& run) {
  std::int64_t* const begin = run.data();
  std::int64_t* const end = begin + run.size();
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const std::uintptr_t first = detail::round_up(reinterpret_cast<std::uintptr_t>(begin), page);
  const std::uintptr_t last = reinterpret_cast<std::uintptr_t>(end) / page * page;
  if (last < first + kLeastMappedBytes) return std::fill(begin, end, 1);
  for (std::uintptr_t address = first; address < last; address += kFileBytes) {
    check(mmap(reinterpret_cast<void*>(address), std::min(kFileBytes, last - address), PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_FIXED, file_of_ones(), 0) != MAP_FAILED);
  }
  std::fill(begin, reinterpret_cast<std::int64_t*>(first), 1);
  std::fill(reinterpret_cast<std::int64_t*>(last), end, 1);
}

}  // namespace

void bind_ones(nb::module_& module) {
  module.attr("LEAST_MAPPED_BYTES") = kLeastMappedBytes;
  module.def("set_to_one", set_to_one, nb::arg().noconvert());
}

}  // namespace tilefeed::python
