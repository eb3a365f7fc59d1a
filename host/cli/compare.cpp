#include "tilefeed/compare.hpp"

#include <fmt/core.h>

#include <array>
#include <ostream>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "plan/batch.hpp"
#include "tilefeed/cpu.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::cli {

void CompareCommand::run(std::ostream& out) const {
  if (!against.empty()) return run_against(out);
  if (device.kind != Device::Kind::automatic) return run(out, std::array{open_backend(device)});
  std::vector<Backend> backends{open_backend({Device::Kind::cpu})};
  if (const std::optional<std::string> reason = cuda_unavailable_reason()) {
    fmt::print(stderr, "tilefeed: not comparing cuda: {}\n", *reason);
  } else {
    backends.push_back(open_backend({Device::Kind::cuda}));
  }
  run(out, backends);
}

void CompareCommand::run(std::ostream& out, std::span<const Backend> backends) const {
  const Model planner(model);
  std::size_t compared = 0;
  std::size_t differing = 0;
  const std::vector<Page> pages = open_pages(files, input);
  const Plan whole = plan_pages(planner, pages);
  for (std::size_t i = 0; i < pages.size(); ++i) {
    const Page& page = pages[i];
    const Plan plan = detail::part_of(whole, i);
    const DecodedImage image = decode_aloud(page, planner);
    const ImageView view = image.view();
    std::vector<std::byte> expected(plan.output_bytes());
    run_reference(plan, {&view, 1}, expected);
    for (const Backend& backend : backends) {
      // Bytes of 0xff are NaN in every float type, so a value that the back end fails to write shows as a difference.
      std::vector<std::byte> actual(plan.output_bytes(), std::byte{0xff});
      backend.run(plan, {&view, 1}, actual);
      const Comparison comparison = compare(plan, actual, expected);
      out << printable(page.name()) << ": " << backend.name << ": " << comparison << '\n' << std::flush;
      ++compared;
      if (!comparison.equal()) ++differing;
    }
  }
  if (differing != 0) {
    throw std::runtime_error(fmt::format("{} of {} outputs differ from the reference", differing, compared));
  }
}

}  // namespace tilefeed::cli
